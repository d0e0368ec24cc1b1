"""Do tool calls' arguments fit their schemas? Each distinct pair is validated once, by a compiled validator."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from tracegrade.store import Database, read_sql

if TYPE_CHECKING:
    from jsonschema_rs import Validator

MISFIT = {"pair_key": "ubigint", "fits": "boolean", "reason": "varchar"}
_BATCH = 2048
_LONGEST_MESSAGE = 300
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA_KEYWORDS = ("enum", "const", "default", "examples")
_RENAMED = {"any_of": "anyOf", "additional_properties": "additionalProperties"}


def find_misfits(db: Database) -> list[dict[str, Any]]:
    """The pairs that fail (`fits` false) or cannot be checked."""
    pairs = db.execute(read_sql("scoring/argument_pairs"))
    found: list[dict[str, Any]] = []
    while batch := pairs.fetchmany(_BATCH):
        found += _misfits(batch)
    return found


def _misfits(pairs: list[tuple[int, str, str]]) -> Iterator[dict[str, Any]]:
    for key, schema, text in pairs:
        validator, takes_one = _compiled(schema)
        try:
            arguments = orjson.loads(text)
        except orjson.JSONDecodeError:  # DuckDB takes NaN and trailing commas for JSON.
            yield {"pair_key": key, "fits": False, "reason": "The arguments are not valid JSON."}
            continue
        if validator is None:
            yield {"pair_key": key, "reason": "The tool's schema is not valid, or refers to another document."}
        elif takes_one and not isinstance(arguments, dict):
            yield {"pair_key": key, "reason": "The only argument was recorded without its name."}
        else:
            try:
                if validator.is_valid(arguments):
                    continue
                error = next(validator.iter_errors(arguments))
            except ValueError as failure:
                yield {"pair_key": key, "reason": f"The arguments cannot be checked: {failure}"[:_LONGEST_MESSAGE]}
                continue
            place = "/".join(map(str, error.instance_path)) or "The arguments"
            yield {"pair_key": key, "fits": False, "reason": f"{place}: {error.message}"[:_LONGEST_MESSAGE]}


@lru_cache(maxsize=4096)
def _compiled(text: str) -> tuple[Validator | None, bool]:
    """The schema's validator, if it has one, and whether it has exactly one property."""
    import jsonschema_rs

    # Tools seldom name their draft, and the older ones spell tuples and exclusive bounds differently.
    for make in (jsonschema_rs.validator_for, jsonschema_rs.Draft7Validator, jsonschema_rs.Draft4Validator):
        with suppress(ValueError, jsonschema_rs.ReferencingError, RecursionError):
            if isinstance(schema := _standard(orjson.loads(text)), dict):
                return make(schema, validate_formats=False, offline=True), len(schema.get("properties", ())) == 1
    return None, False


def _standard(schema: Any) -> Any:
    """JSON Schema for the OpenAPI dialect that Gemini's tools use: `nullable`, snake case, unset keywords."""
    if isinstance(schema, list):
        return [_standard(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    standard: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            standard[keyword] = {name: _standard(each) for name, each in value.items()}
        elif value is not None or keyword == "const":
            standard[_RENAMED.get(keyword) or keyword] = value if keyword in _DATA_KEYWORDS else _standard(value)
    if standard.get("nullable") is True:
        for keyword, null in (("type", "null"), ("enum", None), ("anyOf", {"type": "null"})):
            given = standard.get(keyword, [null])
            if null not in (choices := given if isinstance(given, list) else [given]):
                standard[keyword] = [*choices, null]
    return standard
