"""Scoring one session on demand, with the request and response of AgentCore's Evaluate API."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from tracegrade import reconstruct
from tracegrade.errors import NoVerdictError, UsageError
from tracegrade.evaluators import plan_scoring, score_run
from tracegrade.evaluators.model import Evaluator, SqlEvaluator
from tracegrade.evaluators.per_session.budget import Tokens
from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.evaluate_api import (
    EvaluateRequest,
    RequestTarget,
    evaluation_result,
    parse_request,
)
from tracegrade.evaluators.per_session.evaluate_api import InvalidRequestError as InvalidRequestError
from tracegrade.evaluators.per_session.planning import Item
from tracegrade.evaluators.per_session.running import run_evaluators
from tracegrade.evaluators.plan import ScoringPlan
from tracegrade.evaluators.registry import find_id, known_evaluators, resolve_id
from tracegrade.progress import SILENT, Progress
from tracegrade.settings import Options, Settings, load_settings
from tracegrade.settings.load import LoadSettings
from tracegrade.settings.scoring import ScoringSettings
from tracegrade.store import Database, Draft, Store, read_sql

_DEPLOYED_SUFFIX = len("-abcde12345")


def evaluate(
    request: Mapping[str, Any] | str | Path | None = None,
    *,
    evaluatorId: str | None = None,
    evaluationInput: Mapping[str, Any] | None = None,
    evaluationTarget: Mapping[str, Any] | None = None,
    evaluationReferenceInputs: list[dict[str, Any]] | None = None,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Score one session. Give an Evaluate request, its JSON file, or the keyword arguments of boto3's `evaluate`.

    The option `evaluators` stands in for the request's `evaluatorId`. No run is stored; only verdicts are kept.
    """
    fields = {
        "evaluatorId": evaluatorId,
        "evaluationInput": evaluationInput,
        "evaluationTarget": evaluationTarget,
        "evaluationReferenceInputs": evaluationReferenceInputs,
    }
    parsed, settings = parse_request(request, fields), load_settings(options)
    names = options.get("evaluators") or ([parsed.evaluator_id] if parsed.evaluator_id else [])
    if not names:
        raise InvalidRequestError("the request has no evaluatorId. Add one, or name an evaluator with --evaluator.")
    target = parsed.target or RequestTarget.model_validate({})
    with TemporaryDirectory(prefix="tracegrade-") as temporary:
        folder = Path(temporary)
        plan, chosen = _plan(parsed, list(names), settings, folder)
        spans = folder / "sessionSpans.jsonl"
        spans.write_text("".join(f"{json.dumps(span, default=str)}\n" for span in parsed.input.spans), "ascii")
        with Store(folder / "store").drafting("evaluate") as draft:
            reconstruct.load(draft, [str(spans)], plan.settings, SILENT)
            session_id = _the_session(draft.db, plan)
            _check_target(draft.db, target, chosen)
            tokens = _score(draft, plan, chosen, target, progress)
            results = [
                evaluation_result(row, tokens.get((evaluator.id, row["trace_id"], row["span_id"])))
                for evaluator in chosen
                for row in draft.db.rows(read_sql("judges/results"), [evaluator.id, session_id])
                if target.admits(row["trace_id"], row["span_id"])
            ]
    return {"evaluationResults": results}


def _plan(
    request: EvaluateRequest, names: list[str], settings: Settings, folder: Path
) -> tuple[ScoringPlan, list[Evaluator]]:
    """Only the request says what is scored: the settings' window, sample and other evaluators do not apply."""
    known = {each.id.partition("/")[0] for each in known_evaluators(settings)}
    # AgentCore's id for a custom evaluator is its name and a suffix.
    ids = [
        find_id(name, known)
        or (name[-_DEPLOYED_SUFFIX:][:1] == "-" and find_id(name[:-_DEPLOYED_SUFFIX], known))
        or resolve_id(name, known)
        for name in names
    ]
    references = None
    if request.references:
        references = folder / "evaluationReferenceInputs"
        references.write_text(json.dumps(request.references), "ascii")
    elif needy := [each for each in ids if each.startswith("Builtin.Trajectory")]:
        raise InvalidRequestError(f"{needy[0]} needs an expectedTrajectory in evaluationReferenceInputs.")
    narrowed = {
        "load": LoadSettings.model_validate({"scopes": settings.load.scopes}),
        "scoring": ScoringSettings.model_validate({"evaluators": ids, "references": references}),
        "judge": settings.judge.model_copy(update={"sample": None}),
        "evaluators": {name: table for name, table in settings.evaluators.items() if name in ids},
    }
    try:
        plan = plan_scoring(settings.model_copy(update=narrowed), [])
    except UsageError as error:
        raise InvalidRequestError(str(error).replace(f"{folder}/", "")) from error
    return plan, [each for each in plan.evaluators if each.id.partition("/")[0] in ids]


def _the_session(db: Database, plan: ScoringPlan) -> str:
    found = [row["session_id"] for row in db.rows("select session_id from sessions where turn_count > 0 order by all")]
    if len(found) > 1:
        named = ", ".join(found[:20]) + (", ..." if len(found) > 20 else "")
        raise InvalidRequestError(
            f"sessionSpans holds the spans of {len(found)} sessions: {named}. "
            "Send one session in each request, or score them all with `tracegrade run`."
        )
    if not found:
        findings = db.rows("select summary, remedy from findings where severity != 'info' order by severity")
        reasons = "".join(f"\n  {finding['summary']} {finding['remedy']}" for finding in findings)
        raise InvalidRequestError(f"sessionSpans holds no turn that can be scored.{reasons}")
    traces = {None, *(row["trace_id"] for row in db.rows("select trace_id from turns"))}
    for scenario in plan.scenarios:
        if scenario.session_id != found[0]:
            raise InvalidRequestError(f"a reference is for the session {scenario.session_id}, not for {found[0]}.")
        if strays := scenario.responses_by_trace.keys() - traces:
            raise InvalidRequestError(f"a reference is for the trace {strays.pop()}, which is no turn of the session.")
    return str(found[0])


def _check_target(db: Database, target: RequestTarget, evaluators: list[Evaluator]) -> None:
    for ids, field, levels, query in (
        (target.trace_ids, "traceIds", ("trace", "tool_call"), "select list(trace_id) from turns"),
        (target.span_ids, "spanIds", ("tool_call",), "select list(span_id) from tool_calls"),
    ):
        if ids and (misfits := [each for each in evaluators if each.level not in levels]):
            raise InvalidRequestError(f"{misfits[0].id} is at {misfits[0].level} level, so it takes no {field}.")
        if ids and (unknown := sorted(set(ids) - set(db.value(query) or ()))):
            kind = "turn" if field == "traceIds" else "tool call"
            raise InvalidRequestError(f"{field} names what is no {kind} of the session: {', '.join(unknown)}.")


def _score(
    draft: Draft, plan: ScoringPlan, chosen: list[Evaluator], target: RequestTarget, progress: Progress
) -> dict[tuple[Any, ...], Tokens | None]:
    """Fill `scores`, and return the tokens that each result took."""
    score_run(draft, replace(plan, evaluators=[each for each in plan.evaluators if isinstance(each, SqlEvaluator)]))
    others = [each for each in chosen if isinstance(each, SessionEvaluator)]
    tokens = {}

    def note_tokens(item: Item) -> None:
        tokens[item.scorer.evaluator.id, item.target.trace_id, item.target.span_id] = item.tokens

    if others:
        # The spans may come with earlier results of the same evaluators.
        draft.db.execute("delete from scores where evaluator in ?", [[each.id for each in others]])
        with _verdicts_folder(plan.settings, others) as verdicts:
            run_evaluators(
                draft,
                others,
                plan.settings,
                progress,
                verdicts=verdicts,
                only=lambda each: target.admits(each.trace_id, each.span_id),
                on_scored=note_tokens,
            )
    if reasons := draft.manifest.incomplete_reasons:
        raise NoVerdictError(reasons[0])
    return tokens


@contextmanager
def _verdicts_folder(settings: Settings, evaluators: list[SessionEvaluator]) -> Iterator[Path | None]:
    if not any(each.paid_to for each in evaluators):
        yield None
        return
    store = Store(settings.store)
    store.create()
    with store.locked():
        yield store.root / "verdicts"
