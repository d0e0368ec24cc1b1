"""Every evaluator that can be asked for, and how a typed name finds one."""

from collections.abc import Iterable

from tracegrade.errors import UsageError, suggestion
from tracegrade.evaluators import per_session
from tracegrade.evaluators.builtin import CHECKS, METRICS, TRAJECTORIES
from tracegrade.evaluators.model import Evaluator
from tracegrade.settings import Settings

IMPORTED_PREFIX = "Imported."
_PREFIXES = ("builtin.", "check.", "thirdparty.", "deepeval.", "autoeval.")


def known_evaluators(settings: Settings) -> list[Evaluator]:
    """Ours, AgentCore's, third parties' and the user's own. Imported scores are known only once a run is loaded."""
    known: dict[str, Evaluator] = {}
    for evaluator in (*CHECKS, *METRICS, *TRAJECTORIES, *per_session.offered(settings)):
        if taken := known.get(evaluator.id.casefold()):
            raise UsageError(f"the evaluator name {evaluator.id!r} is taken by {taken.id}. Give yours another name.")
        known[evaluator.id.casefold()] = evaluator
    return list(known.values())


def find_id(typed: str, known: Iterable[str]) -> str | None:
    """The id that was meant, or None. Letter case and a prefix such as `Builtin.` are optional."""
    ids, wanted = list(dict.fromkeys(known)), typed.strip()
    if wanted in ids:
        return wanted
    wanted = wanted.casefold()
    found = [each for each in ids if each.casefold() == wanted] or [each for each in ids if wanted in _spellings(each)]
    if len(found) > 1:
        raise UsageError(f"{typed!r} could mean {' or '.join(sorted(found))}. Give the whole id.")
    return found[0] if found else None


def resolve_id(typed: str, known: Iterable[str]) -> str:
    """Like `find_id`, but an unknown name is an error that suggests the nearest."""
    ids = sorted(known)
    if found := find_id(typed, ids):
        return found
    hint = suggestion(typed, ids if "." in typed else [each.rpartition(".")[2] for each in ids])
    raise UsageError(f"no evaluator is named {typed!r}.{hint or ' The choices are: ' + ', '.join(ids)}")


def _spellings(evaluator_id: str) -> list[str]:
    spellings = [evaluator_id.casefold()]
    while spellings[-1].startswith(_PREFIXES):
        spellings.append(spellings[-1].partition(".")[2])
    return spellings
