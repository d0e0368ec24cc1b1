"""Some slices' traces, from staged records to turns, model calls and tool calls. The steps are in sql/reconstruct/."""

import ast
import re
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC
from pathlib import Path

import duckdb
import orjson

from tracegrade.meanwhile import meanwhile
from tracegrade.reconstruct.prices import bundled_rates, price_list
from tracegrade.reconstruct.slicing import SliceGroup
from tracegrade.reconstruct.workspace import hand_in
from tracegrade.store import Database, literal, read_sql
from tracegrade.store.database import BUILT_PARTS, gathering_rows, scan

RULES = ("scopes", "roles", "false_tools", "traits", "wording")
LONGEST_LITERAL = 1_000_000
_BY_SLICE = (
    "format parquet, partition_by slice, write_partition_columns, compression zstd, compression_level 1, "
    "parquet_version v2, write_bloom_filter false"
)


def build_slices(group: SliceGroup) -> None:
    try:
        _build(group)
    except duckdb.OutOfMemoryException:
        if len(group.keys) == 1:
            raise
        half = len(group.keys) // 2
        for keys in (group.keys[:half], group.keys[half:]):
            build_slices(replace(group, keys=keys))


def _build(group: SliceGroup) -> None:
    with group.workplace.opened(group.group_count) as (work, db):
        _attach_inputs(db, group)
        for rules in RULES:
            db.execute(read_sql(f"rules/{rules}"))
        _run(db, "entries", "classes", "stand_ins", "links", "tree", "nodes", "steps")
        with meanwhile(price_list):  # Beside the longest statement, which does not need the interpreter.
            _run(db, "contents", "declarations", "said", "tool_spans", "calls")
        _decode_python_literals(db)
        _list_prices(db)
        _run(db, "tool_calls", "agents", "model_calls", "turns", "evaluation_results", "records", "traces")
        _write(db, group, work)


def _run(db: Database, *steps: str) -> None:
    for step in steps:
        query = read_sql(f"reconstruct/{step}")
        db.execute(gathering_rows("staged_records" not in query))
        db.execute(query)


def _attach_inputs(db: Database, group: SliceGroup) -> None:
    group.files.attach(db)
    is_own = f"slice_group = {group.number} and slice in {literal(list(group.keys))}"
    db.execute(f"create temp table members as {scan([group.members])} where {is_own}")
    globs = [re.escape(scope).replace(r"\*", ".*").replace(r"\?", ".") for scope in group.scopes]
    db.set_variables(admitted_scopes="|".join(globs) or None)


def _decode_python_literals(db: Database) -> None:
    """Arguments that were recorded as a Python repr. `literal_eval` reads data and runs nothing."""
    decoded = []
    for (text,) in db.execute(read_sql("reconstruct/python_literals")).fetchall():
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if len(text) <= LONGEST_LITERAL:
                value = orjson.dumps(ast.literal_eval(text), option=orjson.OPT_NON_STR_KEYS)
                decoded.append({"text": text, "decoded": value.decode()})
    db.create("python_literals", {"text": "varchar", "decoded": "varchar"}, decoded)


def _list_prices(db: Database) -> None:
    rows = [
        use | {"rates": [asdict(rates) for rates in bundled_rates(model, provider, at.replace(tzinfo=UTC))]}
        for use in db.rows(read_sql("reconstruct/priced_models"))
        for model, provider, at in [use.values()]
    ]
    rates = "struct(input double, output double, cache_read double, cache_write double, above bigint)[]"
    db.create("list_prices", {"model": "varchar", "provider": "varchar", "period": "timestamp", "rates": rates}, rows)


def _write(db: Database, group: SliceGroup, work: Path) -> None:
    for key in group.keys:
        (work / key).mkdir()
    for part in BUILT_PARTS:
        by_slice, no_rows = work / part, work / f"{part}.parquet"
        db.execute(f"copy built_{part} to {literal(by_slice)} ({_BY_SLICE})")
        for key in group.keys:
            if (written := by_slice / f"slice={key}" / "data_0.parquet").exists():
                written.rename(work / key / f"{part}.parquet")
                continue
            if not no_rows.exists():
                db.execute(f"copy (from built_{part} limit 0) to {literal(no_rows)}")
            (work / key / f"{part}.parquet").write_bytes(no_rows.read_bytes())
    for key in group.keys:
        hand_in(work / key, group.workplace.store / "built" / key)
