"""Text from traces as it goes into a report: masked, bounded, and unable to act as markup."""

import re
from functools import lru_cache

from markupsafe import Markup

from tracegrade.credentials import MASK, mask_credentials
from tracegrade.report.text import shorten, terminal_safe

NAME_LENGTH = 120
SENTENCE_LENGTH = 1500
# No credential needs more characters than this to be recognised.
MASK_MARGIN = 256

_PLAIN_WORD = (
    r"""(?i)(?!.*(?:www\.|gh-\d))[("']*[-+±<]?\$?[^\W_]+(?:[-.,'/][^\W_]+)*(?:\(s\))?[)"'%.,:;!?]*"""
    r"|[=\u2192\u00d7\u2013]"
)
_PARTS_OF_A_WORD = r"""^([("']*)(.+?)([)"'.,:;]*)$"""
_QUOTED_CODE = r"`[^`\n]+`"


@lru_cache(maxsize=4096)
def shareable(text: str) -> str:
    return terminal_safe(mask_credentials(text))


def bounded(text: str) -> str:
    return shorten(shareable(text), SENTENCE_LENGTH)


def as_sentence(phrase: str) -> str:
    """With a full stop, and with a capital unless it starts with what looks like a name."""
    phrase = re.sub(r"^[a-z]+(?= )", lambda word: word[0].capitalize(), bounded(phrase))
    return phrase if phrase.endswith((".", "?")) or not phrase else f"{phrase}."


def name(text: str | None) -> str:
    """A tool, service, session, scenario or model, on one line."""
    return "(unnamed)" if not text else shorten(re.sub(r"\s+", " ", shareable(text)), NAME_LENGTH)


def excerpt(start: str, length: int, limit: int) -> tuple[str, bool]:
    """Up to `limit` characters of a text, given its start and its length, and whether any were left out."""
    window = start[: limit + 2 * MASK_MARGIN]
    masked = mask_credentials(window)
    if length > len(window) and not masked.endswith(MASK):
        masked = masked[:-MASK_MARGIN]  # The window may end in the first part of a credential.
    return terminal_safe(masked[:limit]), length > len(window) or len(masked) > limit


def markdown_code(text: str) -> Markup:
    """In code, nothing becomes a link, a mention or an emoji."""
    if text.strip() and not re.search(r"[`|<\\\n]|\]\(", text):
        return Markup(f"`{text}`")
    # A bar or a backtick could end the span. Markdown is read inside <code>, so spell out all punctuation there,
    # and join a word to its @ with a character that no address holds.
    spelt = re.sub(r"[!-/:-@\[-`{-~\n]", lambda found: f"&#{ord(found[0])};", text).replace("&#64;", "&#64;&#8288;")
    return Markup(f"<code>{spelt}</code>")


def markdown_snippet(text: str) -> Markup:
    """A block of code inside a list item."""
    return Markup("\n".join(f"      {line}" for line in bounded(text).splitlines()))


def markdown_text(text: str) -> Markup:
    """A sentence on one line. Every word that is more than letters, digits and their punctuation is set as code."""
    return Markup(" ".join(map(_markdown_word, re.findall(rf"[(]?{_QUOTED_CODE}[).,:;]*(?!\S)|\S+", text))))


def _markdown_word(word: str) -> str:
    if re.fullmatch(_PLAIN_WORD, word):
        return word.replace("<", "&lt;")
    ((opening, core, closing),) = re.findall(_PARTS_OF_A_WORD, word)
    return "".join([opening, markdown_code(core[1:-1] if re.fullmatch(_QUOTED_CODE, core) else core), closing])


def html_text(text: str) -> Markup:
    """One of our own sentences, with what it quotes in backticks set as code."""
    return Markup(re.sub(_QUOTED_CODE, lambda found: f"<code>{found[0][1:-1]}</code>", Markup.escape(bounded(text))))
