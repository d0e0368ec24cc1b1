"""Restore keys that another tool has spelled its own way.

Firehose's conversion to Parquet lower-cases keys, and may make their dots into underscores. That cannot be undone in
general, so only the keys that tracegrade's own SQL names are restored.
"""

import re
from functools import cache

import polars as pl

from tracegrade.archives.ledger import RECORD
from tracegrade.store.schema import SQL_FOLDER

_INDEXED = r'"(?:llm|gen_ai)_[a-z_]+_[0-9]+_\w+":'
# The underscores that belong in indexed keys, such as llm.input_messages.0.message.tool_calls.1.tool_call.id.
_COMPOUND = re.compile(
    r"gen\.ai|(?:in|out)put\.messages|tool\.calls|json\.schema|finish\.reason|function\.call(?:\.\w+)?(?:\.json)?"
    r"|(?<=calls\.\d\.)tool\.call|(?<=calls\.\d\d\.)tool\.call|tool\.call\.id"
    r"|(?<=contents\.\d\.)message\.content|(?<=contents\.\d\d\.)message\.content"
)


@cache
def _known_keys() -> frozenset[str]:
    """Whatever the SQL quotes as a key or as a step of a path."""
    text = "".join(path.read_text(encoding="utf-8") for path in SQL_FOLDER.glob("*/*.sql"))
    names = re.findall(r'"([A-Za-z][\w.]*)"', text)
    return frozenset(names + [step for path in re.findall(r"'\$\.([\w.]+)'", text) for step in path.split(".")])


@cache
def _renames(*, underscored: bool) -> dict[str, str]:
    known = _known_keys()
    mangled = {(key.replace(".", "_") if underscored else key).lower(): key for key in sorted(known, reverse=True)}
    # Among attributes the dotted key is meant, even if a message has a field of the underscored name.
    meant = {found: key for found, key in mangled.items() if found not in known or ("_" in found and "." in key)}
    return {f'"{found}":': f'"{key}":' for found, key in meant.items() if found != key}


def _indexed_key(quoted: str) -> str:
    return _COMPOUND.sub(lambda words: words[0].replace(".", "_"), quoted.replace("_", "."))


def restore_keys(flat: pl.DataFrame) -> pl.DataFrame:
    """The rows of sql/unwrap/flat.sql with their keys restored. In minified JSON `"name":` can only be a key."""
    if flat["lacks_dots"].any():
        indexed = flat.filter("lacks_dots")["record"].str.extract_all(_INDEXED).explode().drop_nulls().unique()
        renames = _renames(underscored=True) | {key: _indexed_key(key) for key in indexed}
        flat = flat.with_columns(pl.when("lacks_dots").then(RECORD.str.replace_many(renames)).otherwise(RECORD))
    return flat.with_columns(pl.col("record", "body").str.replace_many(_renames(underscored=False)))
