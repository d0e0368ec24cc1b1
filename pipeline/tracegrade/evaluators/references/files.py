"""Read references files: JSON or JSON lines, in any of AgentCore's forms."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tracegrade.errors import UsageError, suggestion
from tracegrade.evaluators.references.scenario import Scenario
from tracegrade.progress import SILENT, Progress
from tracegrade.settings.faults import describe_faults

_LISTS = ("scenarios", "examples", "sessionMetadata", "evaluationMetadata", "evaluationReferenceInputs")
_ENTRY_KEYS = {"turns", "scenarioid", "input", "prompt", "context", "groundtruth"}
_VALUE = re.compile(r"[^\s\ufeff]")


def read_references(paths: Sequence[Path], progress: Progress = SILENT) -> list[Scenario]:
    """The scenarios of these files, in order. An entry may be repeated, but not contradicted."""
    found = [each for path in paths for each in parse_references(_read_values(path), str(path), progress)]
    return _merged(found, " and ".join(map(str, paths))) if len(paths) > 1 else found


def parse_references(document: Any, source: str = "the references", progress: Progress = SILENT) -> list[Scenario]:
    """The scenarios of references that are already parsed JSON. `source` names them in messages."""
    from tracegrade.evaluators.references.forms import form_of

    entries = list(_entries(document, source))
    if not entries:
        raise UsageError(f"{source} holds no references. See docs/evaluators.md for the forms that it can take.")
    if all(isinstance(entry, dict) and list(entry) == ["prompt"] for entry in entries):
        entries = [{"turns": entries}]  # AgentCore's CI sample sends such a list through one session.
    ignored: set[str] = set()
    scenarios = []
    for number, entry in enumerate(entries, 1):
        try:
            scenarios.append(form_of(entry).model_validate(entry, context=ignored).scenario())
        except ValidationError as error:
            raise UsageError(f"entry {number} of {source} is wrong:\n{describe_faults(error)}") from error
    if ignored:
        progress.note(f"Ignoring these keys of {source}: {', '.join(sorted(ignored)[:20])}")
    return _merged(scenarios, source)


def _read_values(path: Path) -> list[Any]:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        values, end, decoder = [], 0, json.JSONDecoder(object_pairs_hook=_without_repeats)
        while start := _VALUE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except OSError as error:
        raise UsageError(f"cannot read the references in {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply to be references.") from error
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path} is not valid JSON or JSON lines at line {error.lineno}, near "
            f"{error.doc[max(error.pos - 20, 0) : error.pos + 20]!r}: {error.msg}. "
            "JSON allows no comments, code fences or trailing commas."
        ) from error
    except ValueError as error:
        raise UsageError(f"{path} is wrong: {error}.") from error
    if re.search(r"\\u[dD][89a-fA-F]", text):
        try:
            json.dumps(values, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise UsageError(f"{path} holds half of a character, {error.object[error.start]!r}. Remove it.") from error
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if found[key] != value:
                raise ValueError(f"one object has the key {key!r} twice")
    return found


def _entries(document: Any, source: str) -> Iterator[Any]:
    """Whatever the lists and wrappers hold."""
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict) and (key := _wrapper(tuple(value), source)):
            pending.append(value[key] or [])
        else:
            yield value


@lru_cache(maxsize=1024)
def _wrapper(keys: tuple[str, ...], source: str) -> str | None:
    """The key that holds the entries, unless these are the keys of an entry."""
    from tracegrade.evaluators.references.forms import fold

    folded = {fold(key): key for key in keys}
    if not _ENTRY_KEYS.isdisjoint(folded):
        return None
    found = next((folded[name] for name in map(fold, _LISTS) if name in folded), None)
    for key in () if found or "sessionid" in folded else keys:
        if hint := suggestion(key, _LISTS):
            raise UsageError(f"{source} has the unknown key {key!r}.{hint}")
    return found


def _merged(scenarios: Iterable[Scenario], source: str) -> list[Scenario]:
    merged: dict[tuple[str, str | None], Scenario] = {}
    for scenario in scenarios:
        key = ("session", scenario.session_id) if scenario.session_id else ("scenario", scenario.id)
        earlier = merged.setdefault(key, scenario)
        if earlier is scenario or earlier == scenario:
            continue
        if not scenario.session_id or _contradict(earlier, scenario):
            raise UsageError(f"the {key[0]} {key[1]!r} is described twice, differently, in {source}. Keep one.")
        earlier.responses_by_trace.update(scenario.responses_by_trace)
        merged[key] = replace(
            earlier,
            id=earlier.id or scenario.id,
            turns=earlier.turns or scenario.turns,
            expected_trajectory=(scenario if earlier.expected_trajectory is None else earlier).expected_trajectory,
            assertions=tuple(dict.fromkeys(earlier.assertions + scenario.assertions)),
        )
    return list(merged.values())


def _contradict(one: Scenario, other: Scenario) -> bool:
    pairs: list[tuple[object, object]] = [
        (one.id, other.id),
        (one.turns or None, other.turns or None),
        (one.expected_trajectory, other.expected_trajectory),
        *((one.responses_by_trace.get(trace), text) for trace, text in other.responses_by_trace.items()),
    ]
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)
