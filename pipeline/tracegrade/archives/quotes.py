"""Telling a log message that prints telemetry, as an exporter's error does, from telemetry under a tool's prefix."""

import polars as pl

OPENS_A_BATCH = r'\{\s*\\*"(?:resource_?(?i:spans|logs)|messageType\\*": ?\\*"DATA_MESSAGE)\\*"'
# A prefix such as `agent-1  | `, `stdout F ` or `INFO host app[7]: ` has neither a sentence nor a complaint.
_WORDS = r"(?-u:\b[A-Z][a-z]+ [a-z]{2}|\b(?:[A-Za-z]{2,} ){2}[a-z]{2}|(?i:error|warn|fail|exception|debug|payload))"
_IS_TEXT = r'^\[?[^{\["]'
# What is left of JSON that has lost its start has a quote before a colon or a bracket. A tab parts the messages of
# `--output text`.
_UP_TO_AN_OBJECT = _IS_TEXT + r'(?:[^{}"]|"[^{}":,\]])*(?:[^{}\t"]|=")\{\s*\\*"'
_UP_TO_A_BATCH = rf"{_IS_TEXT}(?s:.*?)[^\t]{OPENS_A_BATCH}"
_JSON_WITH_WORDS = rf'^\s*\{{(?:"(?:[^"\\]|\\.)*"|[^"{{\[])*"(?:msg|message|event)":\s*"[^"{{]*{_WORDS}'
_OUTSIDE_A_STRING = r'(?:(?i:unix_?nano|resource_?spans|resource_?logs)|[a-z]Value)"\s*:'


def is_quote(text: pl.Expr) -> pl.Expr:
    """For text that shows some sign of telemetry. In doubt it is no quote, so that what is cut counts as lost."""
    follows_telemetry = text.str.extract(_UP_TO_A_BATCH, 0).str.contains(_OUTSIDE_A_STRING)
    in_text = text.str.contains(rf"^[^{{]*{_WORDS}") & (text.str.contains(_UP_TO_AN_OBJECT) | ~follows_telemetry)
    json_log = pl.when(text.str.contains(_JSON_WITH_WORDS)).then(text)
    return (in_text | ~json_log.str.contains(_OUTSIDE_A_STRING)).fill_null(False)
