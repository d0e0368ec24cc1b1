"""Users' own evaluators, from the `[evaluators.NAME]` tables. Defining one runs none of their code."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from tracegrade.errors import UsageError, suggestion
from tracegrade.evaluators import user_sql
from tracegrade.evaluators.model import Evaluator, Level, SqlEvaluator
from tracegrade.evaluators.per_session.agentcore_config import read_config, read_json
from tracegrade.evaluators.per_session.catalog import Method, SessionEvaluator, find_judge, prompt_file, shipped_judges
from tracegrade.evaluators.per_session.placeholders import check_placeholders
from tracegrade.evaluators.per_session.user_code import code_behind
from tracegrade.settings import Settings
from tracegrade.settings.faults import validated
from tracegrade.settings.judge import CustomEvaluator

_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_METHODS: dict[str, Method] = {"function": "function", "handler": "handler", "lambda_arn": "lambda"}


def define(name: str, table: CustomEvaluator, settings: Settings) -> list[Evaluator]:
    """One evaluator, or one for each dimension of a judge that has several."""
    inference: Mapping[str, Any] = {}
    if table.config:
        table, inference = _with_config(name, table, table.config)
    for part in (name, *(table.dimensions or ())):
        if not _NAME.fullmatch(part):
            raise UsageError(f"{part!r} cannot name an evaluator. Use a letter, then letters, digits, _ or -.")
    judge = table.model or settings.judge.model
    if table.base:
        return [_derived(name, table, table.base, judge, inference)]
    if table.dimensions:
        return [
            _judge(
                f"{name}/{key}",
                table.model_copy(
                    update={"instructions": f"{table.instructions}\n\n{each.instructions}", "scale": each.scale}
                ),
                judge,
                inference,
            )
            for key, each in table.dimensions.items()
        ]
    if table.instructions is not None:
        return [_judge(name, table, judge, inference)]
    if table.sql is not None:
        return [_query(name, table, table.sql)]
    if table.regex or table.keywords:
        return [_search(name, table)]
    return [_code(name, table)]


def _with_config(name: str, table: CustomEvaluator, path: Path) -> tuple[CustomEvaluator, Mapping[str, Any]]:
    """What the table says wins over the file. A `handler` stands in for the file's Lambda function."""
    values, inference = read_config(path)
    if table.handler:
        values = {key: value for key, value in values.items() if key not in ("lambda_arn", "timeout_seconds")}
    values |= table.model_dump(exclude_unset=True, exclude={"config"})
    return validated(CustomEvaluator, values, f"the evaluator {name}, from {path}, is wrong"), inference


def _digest(*logic: object) -> str:
    return sha256(json.dumps(logic, sort_keys=True, default=str).encode()).hexdigest()[:12]


def _common(name: str, table: CustomEvaluator, level: Level, description: str, *logic: object) -> dict[str, Any]:
    return {
        "id": name,
        "level": level,
        "kind": "custom",
        "version": table.version or _digest(level, *logic),
        "description": table.description or description,
        "low": table.low if math.isfinite(table.low) else None,
        "high": table.high if math.isfinite(table.high) else None,
        "lower_is_better": table.lower_is_better,
        "gates": table.gates,
    }


def _level(name: str, table: CustomEvaluator) -> Level:
    if table.level is None:
        raise UsageError(f'the evaluator {name} needs a level: "session", "trace" or "tool_call".')
    return table.level


def _fixed_level(name: str, table: CustomEvaluator, level: Level) -> Level:
    if table.level not in (None, level):
        raise UsageError(f"the evaluator {name} works at {level} level only. Remove its level.")
    return level


def _derived(
    name: str, table: CustomEvaluator, typed: str, judge: str | None, inference: Mapping[str, Any]
) -> SessionEvaluator:
    judges = shipped_judges(judge)
    if (base := find_judge(typed, judges)) is None:
        hint = suggestion(typed, [each.id for each in judges] + [each.id.rpartition(".")[2] for each in judges])
        raise UsageError(
            f"the evaluator {name} has the base {typed!r}, which is no built-in or third-party judge.{hint}"
        )
    crash_is_worst = base.crash_is_worst if table.on_crash is None else table.on_crash == "worst"
    differs = inference or crash_is_worst != base.crash_is_worst
    version = f"{base.id} {base.version}" + (f" {_digest(inference, crash_is_worst)}" if differs else "")
    return replace(
        base,
        id=name,
        kind="custom",
        level=_fixed_level(name, table, base.level),
        version=table.version or version,
        description=table.description or base.description,
        gates=table.gates,
        crash_is_worst=crash_is_worst,
        inference=inference,
    )


def _judge(name: str, table: CustomEvaluator, judge: str | None, inference: Mapping[str, Any]) -> SessionEvaluator:
    level, scale = _level(name, table), table.scale or []
    check_placeholders(name, table.instructions or "", level)
    logic = (prompt_file("frame").name, table.instructions, [each.model_dump() for each in scale], inference)
    values = [rating.value for rating in scale if rating.value is not None]
    bounds: dict[str, Any] = {
        "low": min(values, default=None),
        "high": max(values, default=None),
        "gates": table.gates and bool(values),
    }
    return SessionEvaluator(
        **_common(name, table, level, "A custom judge.", *logic, table.on_crash != "skip") | bounds,
        method="prompt",
        judge=judge,
        crash_is_worst=table.on_crash != "skip",
        definition=table,
        inference=inference,
    )


def _code(name: str, table: CustomEvaluator) -> SessionEvaluator:
    if table.json_schema is not None:
        schema = read_json(table.json_schema) if isinstance(table.json_schema, Path) else table.json_schema
        common = _common(name, table, _fixed_level(name, table, "trace"), "The answer fits a JSON Schema.", schema)
        return SessionEvaluator(**common, method="schema", definition=table.model_copy(update={"json_schema": schema}))
    source = getattr(table, table.kind)
    level = (table.level or "session") if table.function else _level(name, table)
    if table.agentcore_id:
        crash_is_worst = table.on_crash != "skip"
        common = _common(name, table, level, "An evaluator deployed in AgentCore.", source, crash_is_worst)
        return SessionEvaluator(
            **common, method="deployed", source=source, judge="agentcore", crash_is_worst=crash_is_worst
        )
    logic = source if table.lambda_arn else code_behind(source)
    common = _common(name, table, level, "A Python function." if table.function else "A Lambda evaluator.", logic)
    return SessionEvaluator(**common, method=_METHODS[table.kind], source=source, definition=table)


def _query(name: str, table: CustomEvaluator, sql: str) -> SqlEvaluator:
    level = _level(name, table)
    query = user_sql.own_query(sql, level, table.low, table.high)
    return SqlEvaluator(**_common(name, table, level, "A SQL query.", sql.split()), query=query)


def _search(name: str, table: CustomEvaluator) -> SqlEvaluator:
    if table.regex:
        user_sql.check_regex(name, table.regex)
    are_keywords, terms = bool(table.keywords), table.keywords or [str(table.regex)]
    ignore_case = are_keywords if table.ignore_case is None else table.ignore_case
    description = (
        f"The answer has {table.expect} of some keywords." if are_keywords else "The answer is searched for a pattern."
    )
    logic = (terms, are_keywords, table.expect, ignore_case)
    query = user_sql.search_query(terms, table.expect, are_keywords=are_keywords, ignore_case=ignore_case)
    return SqlEvaluator(**_common(name, table, _fixed_level(name, table, "trace"), description, *logic), query=query)
