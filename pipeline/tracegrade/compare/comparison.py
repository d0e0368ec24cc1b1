"""Two snapshots in, one comparison out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from tracegrade.compare import rules
from tracegrade.compare.baseline_file import masked_name
from tracegrade.compare.causes import find_causes
from tracegrade.compare.gate import Tested, judge_scores
from tracegrade.compare.matching import Matched, match, match_services, shown_service
from tracegrade.compare.policy import Policy
from tracegrade.compare.result import (
    Comparison,
    EvaluatorChange,
    ScenarioStatus,
    ServiceVerdict,
    Side,
    Verdict,
)
from tracegrade.compare.scale import worse_sign
from tracegrade.compare.scenarios import scenario_changes
from tracegrade.compare.slices import adjusted, slice_changes, traffic_mix
from tracegrade.compare.snapshot import Snapshot
from tracegrade.compare.usage import usage_changes
from tracegrade.errors import UsageError, suggestion
from tracegrade.formatting import format_names
from tracegrade.settings import Settings
from tracegrade.settings.gate import GateSettings

_WORST_FIRST: tuple[Verdict, ...] = ("regressed", "no_verdict", "inconclusive", "passed")
_ONLY_CHECKS = (
    "Only the checks gate, and they cannot tell a wrong answer from a right one. Add references or a judge, "
    "and read the causes whatever the verdict."
)
_LOW_COVERAGE = (
    "To see why targets went unscored, read `explanation` in the table `scores`. "
    "To do without that score, name the others with --gate."
)


class _Objection(NamedTuple):
    """A reason not to pass. A refusal outranks a regression: with another judge, the whole gate is in doubt."""

    verdict: Verdict
    text: str
    service: str | None = None
    is_refusal: bool = False


@dataclass(frozen=True)
class _Service:
    matched: Matched
    changes: list[EvaluatorChange]
    tested: list[Tested]

    @property
    def gating(self) -> list[Tested]:
        return [score for score in self.tested if score.change.gates]

    @property
    def regressed(self) -> set[str]:
        return {change.evaluator for change in self.changes if change.verdict == "regressed"}


def compare_snapshots(baseline: Snapshot, candidate: Snapshot, settings: Settings) -> Comparison:
    """The same snapshots and settings always give the same comparison."""
    gate, runs = settings.gate, {"baseline": baseline, "candidate": candidate}
    for run in runs.values():
        check_attributes(run, gate)
    policy = Policy.of(baseline, candidate, settings)
    matches = [match(sessions, gate) for sessions in match_services(baseline, candidate)]
    compared = [matched for matched in matches if matched.group_names]
    services = [_Service(matched, *judge_scores(matched, policy, len(compared))) for matched in compared]
    labelled = max(len(baseline.services), len(candidate.services)) > 1

    changes = sorted((change for service in services for change in service.changes), key=_worst_first)
    usage = [change for matched in compared for change in usage_changes(matched)]
    checked = [
        *rules.minimums(candidate, settings, labelled),
        *rules.must_pass(candidate, policy),
        *rules.budgets(candidate, usage, policy, labelled),
    ]
    objections = [
        *_faults_of_runs(runs, labelled),
        *(each for matched in matches for each in _objections(matched, changes, policy)),
        *(_Objection(rule.verdict, rule.reason, rule.service) for rule in checked if rule.verdict != "passed"),
    ]
    verdict, reasons = _conclusion(each._replace(text=_about(each.service, each.text)) for each in objections)
    causes = [cause for each in services for cause in find_causes(each.matched, each.tested, len(services))]
    scenarios = [change for each in services for change in scenario_changes(each.matched, each.gating, each.regressed)]
    scenarios += [change for matched in matches for change in matched.left_out]
    mix = [share for matched in matches for share in traffic_mix(matched, gate)]
    moved = dict.fromkeys(_about(each.service, f"The traffic mix moved, by {each.by}.") for each in mix if each.moved)
    return Comparison(
        verdict=verdict,
        reasons=reasons,
        paired=bool(matches) and all(matched.design.paired for matched in matches),
        method=" ".join(_once([(m.whole.label, m.method) for m in matches], len(matches))) or "Nothing to compare.",
        strict=gate.strict,
        baseline=_side(baseline, sum(len(matched.sessions.places[0]) for matched in matches)),
        candidate=_side(candidate, sum(len(matched.sessions.places[1]) for matched in matches)),
        services=tuple(_service_verdicts(objections, matches, runs)),
        evaluators=tuple(changes),
        rules=tuple(sorted(checked, key=lambda rule: _WORST_FIRST.index(rule.verdict))),
        usage=tuple(usage),
        causes=tuple(sorted(causes, key=lambda cause: -round(abs(cause.z), 9))),
        scenarios=tuple(sorted(scenarios, key=lambda change: get_args(ScenarioStatus).index(change.status))),
        slices=tuple(adjusted([one for each in services for one in slice_changes(each.matched, each.gating, gate)])),
        mix=tuple(mix),
        warnings=(
            *_absent_services(runs, settings.load.services),
            *policy.warnings,
            *_warnings(runs, matches, services, policy),
            *moved,
        ),
    )


def check_attributes(run: Snapshot, gate: GateSettings) -> None:
    """A baseline file holds only the attributes that the settings named when it was written."""
    lacking = [name for name in gate.attributes if name not in run.attributes]
    lacking += [gate.user] if gate.user and gate.user != run.user_attribute else []
    if lacking:
        raise UsageError(
            f"the baseline file of {run.name!r} does not hold {', '.join(map(repr, lacking))}. Write it again with "
            "`tracegrade run`, with the same `by`, `strata` and `user` under [gate], or compare with the stored run."
        )


def _faults_of_runs(runs: dict[str, Snapshot], labelled: bool) -> Iterator[_Objection]:
    for side, run in runs.items():
        if not len(run) and run.other_services:
            others = format_names(run.other_services)
            yield _Objection(
                "no_verdict", f"The {side} has no sessions within the filters. --service left out {others}."
            )
        elif not len(run):
            yield _Objection("no_verdict", f"The {side} has no sessions. To see why, run `tracegrade doctor` on it.")
        if run.incomplete_reasons:
            yield _Objection(
                "no_verdict", f"The {side} is incomplete: {'; '.join(run.incomplete_reasons).rstrip('.')}."
            )
    for name in runs["baseline"].services if labelled else ():
        if name not in runs["candidate"].services:
            yield _Objection("no_verdict", "The candidate has no sessions of this service.", shown_service(name))


def _objections(matched: Matched, changes: Sequence[EvaluatorChange], policy: Policy) -> Iterator[_Objection]:
    """Whatever keeps a service from passing."""
    label = matched.whole.label
    if not matched.group_names:
        shared = "scenario whose reference is unchanged" if matched.design.paired else "stratum"
        yield _Objection("no_verdict", f"The runs share no {shared}.", label)
        return
    gating = [change for change in changes if change.gates and change.service == label]
    alike: dict[tuple[Verdict, str], list[str]] = defaultdict(list)
    for change in gating:
        if change.verdict != "passed":
            alike[change.verdict, change.reason].append(change.evaluator)
    for (verdict, reason), names in alike.items():
        yield _Objection(verdict, f"{', '.join(names)}: {reason}.", label, reason in policy.refusals.values())
    # A score named for the gate may belong to another service, but one of them must have it.
    if unscored := [name for name in policy.named if all(change.evaluator != name for change in changes)]:
        yield _Objection("no_verdict", f"Neither run has a score of {', '.join(unscored)}.", label)
    elif not any(change.delta is not None or change.verdict == "no_verdict" for change in gating):
        yield _Objection("no_verdict", "There is nothing to gate on: no gating score is in both runs.", label)
    for doubt in matched.doubts:
        yield _Objection("inconclusive", doubt, label)


def _conclusion(objections: Iterable[_Objection]) -> tuple[Verdict, tuple[str, ...]]:
    """The worst verdict, with its reasons first. Beside a worse verdict, what is merely inconclusive is left out."""
    ordered = sorted(objections, key=lambda each: (not each.is_refusal, _WORST_FIRST.index(each.verdict)))
    if not ordered:
        return "passed", ("Every gating score rules out a drop as large as its tolerance.",)
    worst = ordered[0].verdict
    return worst, tuple(each.text for each in ordered if each.verdict == worst or each.verdict != "inconclusive")


def _service_verdicts(
    objections: Sequence[_Objection], matches: Sequence[Matched], runs: dict[str, Snapshot]
) -> Iterator[ServiceVerdict]:
    """What is wrong with a whole run is wrong with each of its services."""
    by_label = {matched.whole.label: matched for matched in matches}
    for label in sorted({*by_label, *(each.service for each in objections if each.service)}, key=str):
        verdict, reasons = _conclusion(each for each in objections if each.service in (None, label))
        matched = by_label.get(label)
        before, after = (
            sum(len(places) for name, places in run.services.items() if label in (None, shown_service(name)))
            for run in runs.values()
        )
        yield ServiceVerdict(
            service=label,
            verdict=verdict,
            paired=bool(matched and matched.design.paired),
            scenarios=len(matched.group_names) if matched and matched.design.paired else 0,
            baseline_sessions=before,
            candidate_sessions=after,
            reasons=reasons,
        )


def _warnings(
    runs: dict[str, Snapshot], matches: Sequence[Matched], services: Sequence[_Service], policy: Policy
) -> Iterator[str]:
    gate, (baseline, candidate) = policy.gate, runs.values()
    notes = [(matched.whole.label, text) for matched in matches for text in matched.warnings]
    for service in services:
        label = service.matched.whole.label
        kinds = {policy.scorers[change.evaluator].kind for change in service.changes if change.gates}
        if kinds == {"check"} and not gate.evaluators:
            notes.append((label, _ONLY_CHECKS))
        for change in service.changes:
            if not change.gates and change.evaluator in policy.refusals:
                notes.append((label, f"{change.evaluator}, which does not gate: {change.reason}."))
    yield from _once(notes, len(matches))
    gating = [change for service in services for change in service.changes if change.gates]
    shares = [share for change in gating for share in (change.baseline_coverage, change.candidate_coverage)]
    if any(share is not None and round(share, 9) < policy.min_coverage for share in shares):
        yield _LOW_COVERAGE
    compared = {matched.whole.services[1] for matched in matches}
    for name in candidate.services if len(baseline) else ():
        if name not in compared:
            yield f"{shown_service(name)} is a new service, so there is nothing to compare it with."
    before, after = set(baseline.session_ids), set(candidate.session_ids)
    if shared := len(before & after - {""}):
        count = f"{'at least ' * ('' in before | after)}{shared:,}"
        yield f"Session ids in both runs: {count}. If these are the same sessions, they hide a change."
    for side, run in runs.items():
        absent = [name for name in gate.attributes if not run.marked("attribute", name)]
        absent += [gate.user] if gate.user and not run.marked("user") else []
        for name in absent if len(run) else ():
            yield f"No span of the {side} has the attribute {name}."


def _absent_services(runs: dict[str, Snapshot], wanted: Sequence[str]) -> Iterator[str]:
    """Beside a name that is right, a misspelt one would leave its service ungated without a word."""
    others = {name for run in runs.values() for name in run.other_services}
    for name in map(masked_name, wanted):
        if all(name not in run.services for run in runs.values()):
            yield f"Neither run has sessions of the service {name!r}.{suggestion(name, sorted(others))}"


def _once(notes: Sequence[tuple[str | None, str]], services: int) -> list[str]:
    """What holds for every service is said once, unless it has a count, which would then read as the total."""
    counts = Counter(text for _, text in notes if not any(map(str.isdigit, text)))
    return list(dict.fromkeys(text if counts[text] == services else _about(label, text) for label, text in notes))


def _about(service: str | None, text: str) -> str:
    return f"{service}: {text}" if service else text


def _side(run: Snapshot, compared: int) -> Side:
    return Side(
        name=run.name,
        sessions=len(run),
        compared_sessions=compared,
        services=tuple(map(shown_service, run.services)),
        incomplete_reasons=run.incomplete_reasons,
    )


def _worst_first(change: EvaluatorChange) -> tuple[bool, int, float]:
    drop = (change.delta or 0) * worse_sign(change.lower_is_better) / (change.tolerance or 1)
    return not change.gates, _WORST_FIRST.index(change.verdict), -drop
