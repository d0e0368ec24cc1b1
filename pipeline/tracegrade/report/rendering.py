"""Fills the templates. Whatever a template prints is masked and escaped, and the result fits its size limit."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import jinja2
import orjson
from markupsafe import Markup

from tracegrade import formatting
from tracegrade.report import charts, markup, text

PAGE_BYTES = 4_500_000
COMMENT_BYTES = 58_000  # A pull-request comment, with room for a few lines around it.
_HERE = Path(__file__).parent
_FILTERS: dict[str, Callable[..., Any]] = {
    "number": formatting.format_number,
    "score": formatting.format_score,
    "whole": formatting.format_count,
    "percent": formatting.format_percent,
    "duration": formatting.format_duration,
    "cost": formatting.format_cost,
    "p_value": formatting.format_p_value,
    "plural": text.plural,
    "name": markup.name,
    "snippet": markup.markdown_snippet,
    "prose": markup.html_text,
    "code": lambda name: markup.markdown_code(markup.name(name)),
    "time": lambda moment: f"{datetime.fromisoformat(str(moment)):%Y-%m-%d %H:%M}" if moment else formatting.UNKNOWN,
    "sentence": markup.as_sentence,
    # Unlike other text, this must not be cut. The names in it have been through `markup.name`.
    "chart": lambda spec: Markup.escape(orjson.dumps(spec).decode()),
    "verbatim": Markup.escape,
}


@dataclass(frozen=True)
class Room:
    """Scales every cap in a template, so that a report that came out too large can be made again with less."""

    share: float

    def __call__(self, wanted: int) -> int:
        return max(1, int(wanted * self.share))


def render_page(template: str, **context: Any) -> bytes:
    return _within(PAGE_BYTES, _environment(markup.bounded).get_template(template), context | _assets())


def render_markdown(template: str, **context: Any) -> bytes:
    return _within(COMMENT_BYTES, _environment(_as_markdown).get_template(template), context)


def _as_markdown(words: str) -> str:
    return markup.markdown_text(markup.bounded(words))


def _within(limit: int, template: jinja2.Template, context: dict[str, Any]) -> bytes:
    for halvings in range(12):
        content = template.render(context, room=Room(0.5**halvings)).encode()
        if len(content) < limit:
            break
    return content


@cache
def _environment(made_safe: Callable[[str], str]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        # Compiling takes longer than all else in a report. The cache is a private folder in the temporary one.
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern=f"tracegrade-{jinja2.__version__}-%s.cache"),
        autoescape=True,
        finalize=lambda value: made_safe(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,
    )
    environment.filters |= _FILTERS
    environment.globals |= {
        "value": formatting.format_value,
        "interval": formatting.format_interval,
        "excerpt": markup.excerpt,
        "charts": charts,
    }
    return environment


def _assets() -> dict[str, Markup]:
    """The page's style and script, and a policy that allows those two and nothing else."""
    style, *scripts = [
        (_HERE / "assets" / name).read_text(encoding="utf-8")
        for name in ("report.css", "vendor/chart.umd.min.js", "charts.js")
    ]
    script = "\n".join(scripts).replace("//# sourceMappingURL=", "// ")
    style_hash, script_hash = (b64encode(sha256(part.encode()).digest()).decode() for part in (style, script))
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
