"""Telling JSON from standard output, and finding the records that some tool has quoted or put its own text around."""

import polars as pl

from tracegrade.archives.ledger import RECORD

# The last is for a batch that is cut before its first record.
_HAS_TELEMETRY = RECORD.str.contains(
    r'(?:UnixNano|unix_nano)\\?"+:|"trace_id\\?"+:.*"start_time\\?"+:'
    r'|\{\s*\\*"(?:resource_?(?i:spans|logs)|messageType\\*": ?\\*"DATA_MESSAGE)\\*"'
)
# Printed Python dicts and lists start with brackets too, but not like this.
LOOKS_LIKE_JSON = RECORD.str.contains(
    r"""(?s)^\s*(?:\{\s*(?:[^\s'0-9]|$)|\[[\s\[]*\{\s*"|\[\s*(?:\[\s*){3}|\[\s*null|\[[\s\[]*".*UnixNano)"""
)
# As `jq '.events[].message'` and `--query 'events[].message'` print a record.
_IS_A_STRING = RECORD.str.contains(r'^\s*"\{\\"')
_IS_A_CSV_ROW = RECORD.str.contains(r'^[^{]*"\{""')
_FIRST_BRACE_TO_LAST = r'(?s)\{\s*"[\w@].*\}'

HIDES_JSON = _IS_A_STRING | _HAS_TELEMETRY
# Null if it is not whole.
HIDDEN_JSON = (
    pl.when(_IS_A_STRING)
    .then(RECORD.str.strip_chars_end(", ").str.json_path_match("$"))
    .when(_IS_A_CSV_ROW)
    .then(RECORD.str.replace_all('""', '"', literal=True).str.extract(_FIRST_BRACE_TO_LAST, 0))
    .otherwise(RECORD.str.extract(_FIRST_BRACE_TO_LAST, 0))
)
