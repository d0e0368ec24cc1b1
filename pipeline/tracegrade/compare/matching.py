"""Which sessions of two runs are compared with which: by service, then by scenario or as populations."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracegrade.compare.estimates import Design
from tracegrade.compare.result import Measure, ScenarioChange, ScenarioStatus
from tracegrade.compare.snapshot import Flags, Floats, Places, Snapshot, Texts, numbered
from tracegrade.formatting import format_percent
from tracegrade.settings.gate import SESSION_PROPERTIES, GateSettings

PAIRED_SHARE = 0.8
FEWEST_CLUSTERS = 10
NONE = "(none)"


@dataclass(frozen=True, eq=False, kw_only=True)
class Sessions:
    """Some sessions of one service: the baseline's, then the candidate's."""

    runs: tuple[Snapshot, Snapshot]
    places: tuple[Places, Places]
    services: tuple[str, str]
    label: str | None  # the service, unless each run has only one

    def column[Array: NDArray[Any]](self, read: Callable[[Snapshot], Array]) -> Array:
        found: Any = np.concatenate([read(run)[places] for run, places in zip(self.runs, self.places, strict=True)])
        return found  # type: ignore[no-any-return]

    def property(self, name: str) -> Texts:
        """The service, model or framework, or an attribute."""
        found = self.column(
            lambda run: run.values(name) if name in SESSION_PROPERTIES else run.values("attribute", name)
        )
        found[found == ""] = NONE
        return found

    def has(self, kind: str, subject: str) -> Flags:
        return self.column(lambda run: run.has(kind, subject))

    def usage(self, measure: Measure) -> Floats:
        return self.column(lambda run: run.usage[measure])

    def is_candidate(self) -> Flags:
        return np.repeat([False, True], [len(places) for places in self.places])

    def where(self, chosen: Flags) -> Sessions:
        split = len(self.places[0])
        return replace(self, places=(self.places[0][chosen[:split]], self.places[1][chosen[split:]]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Matched:
    """One service's sessions, ready to test. `doubts` are reasons why it cannot pass, whatever its scores."""

    whole: Sessions
    sessions: Sessions
    design: Design
    group_names: list[str]
    method: str
    left_out: list[ScenarioChange] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def shown_service(name: str) -> str:
    return name or "(unnamed)"


def match_services(baseline: Snapshot, candidate: Snapshot) -> list[Sessions]:
    """The services that both runs have. Two runs of one service each match whatever their names."""
    alone = len(baseline.services) == len(candidate.services) == 1
    shared = [(name, name) for name in baseline.services if name in candidate.services]
    return [
        Sessions(
            runs=(baseline, candidate),
            places=(baseline.services[before], candidate.services[after]),
            services=(before, after),
            label=None if alone else shown_service(after),
        )
        for before, after in (zip(baseline.services, candidate.services, strict=True) if alone else shared)
    ]


def match(sessions: Sessions, gate: GateSettings) -> Matched:
    is_candidate = sessions.is_candidate()
    references = sessions.column(lambda run: run.values("reference"))
    scenarios = sessions.column(lambda run: run.scenarios)
    is_named = (references != "") & (scenarios != "")
    for side in (~is_candidate, is_candidate):
        # Ids such as `session-<uuid>` give all traffic one scenario, which says nothing.
        if not is_named[side].any() and len(set(scenarios[side]) - {""}) == 1:
            scenarios[side] = ""
    hashes = sessions.column(lambda run: run.prompts)
    prompts = np.where(hashes == "", "", "prompt:" + hashes)
    either = np.where(scenarios == "", prompts, scenarios)

    is_suite = [is_named[side].mean() >= 0.5 for side in (~is_candidate, is_candidate)]
    if any(is_suite) and _is_shared(scenarios, is_candidate).any():
        unnamed = scenarios == ""
        keys = either if _mostly_shared(prompts[unnamed], is_candidate[unnamed]) else scenarios
        return _paired(sessions, keys, references)
    for keys in (either, prompts):
        if _mostly_shared(keys, is_candidate) and len(set(keys[_is_shared(keys, is_candidate)])) > 1:
            return _paired(sessions, keys, references)
    return _paired(sessions, scenarios, references) if all(is_suite) else _populations(sessions, scenarios, gate)


def _is_shared(keys: Texts, is_candidate: Flags) -> Flags:
    groups, _ = numbered(keys)
    return np.asarray(Design(is_candidate, groups, paired=True).counts.min(axis=1)[groups].astype(bool) & (keys != ""))


def _mostly_shared(keys: Texts, is_candidate: Flags) -> bool:
    shared = _is_shared(keys, is_candidate)
    return all(side.any() and shared[side].mean() >= PAIRED_SHARE for side in (~is_candidate, is_candidate))


def _paired(sessions: Sessions, keys: Texts, references: Texts) -> Matched:
    is_candidate, ids = sessions.is_candidate(), sessions.column(lambda run: run.session_ids)
    # Reversed, so that each scenario's example is its first session.
    before, after = (
        dict(zip(keys[side][::-1], ids[side][::-1], strict=True)) for side in (~is_candidate, is_candidate)
    )
    expected = [set(zip(keys[side], references[side], strict=True)) for side in (~is_candidate, is_candidate)]
    referenced = [{key for key, reference in pairs if reference} for pairs in expected]
    changed = {key for key, reference in expected[0] ^ expected[1] if reference} & referenced[0] & referenced[1]
    listed: dict[ScenarioStatus, set[str]] = {
        "changed": changed - {""},
        "gone": before.keys() - after.keys() - {""},
        "added": after.keys() - before.keys() - {""},
    }
    groups, names = numbered(keys)
    chosen = _is_shared(keys, is_candidate) & ~np.array([name in changed for name in names])[groups]
    groups, names = numbered(keys[chosen])

    warnings, doubts = [], []
    if counts := ", ".join(f"{len(found)} {status}" for status, found in listed.items() if found):
        warnings.append(f"Scenarios left out of the comparison: {counts}.")
    if (unmatched := keys == "").any():
        warnings.append(f"Sessions left out because they belong to no scenario: {unmatched.sum():,}.")
    if unmatched[is_candidate].mean() > 1 - PAIRED_SHARE:
        share = format_percent(unmatched[is_candidate].mean(), 0)
        doubts.append(f"{share} of the candidate's sessions belong to no scenario.")
    gone = np.fromiter(map(listed["gone"].__contains__, keys[~is_candidate]), bool).mean()
    if gone > 1 - PAIRED_SHARE and chosen.any():
        doubts.append(
            f"The candidate did not run the scenarios of {format_percent(gone, 0)} of the baseline's sessions."
        )
    # A scenario that hangs or dies leaves no trace. Unlike one that was removed, it is still in the references.
    elif gone and sessions.runs[1].unmatched_references > sessions.runs[0].unmatched_references:
        doubts.append("The candidate has no session of some scenarios that its references still list.")
    by_prompt = [name.startswith("prompt:") for name in names]
    basis = "first prompt" if by_prompt and all(by_prompt) else "scenario"
    return Matched(
        whole=sessions,
        sessions=sessions.where(chosen),
        design=Design(is_candidate[chosen], groups, paired=True),
        group_names=names,
        method=f"Paired by {basis}: {len(names):,} in both runs.",
        left_out=[
            ScenarioChange(
                scenario=name,
                service=sessions.label,
                status=status,
                baseline_example=before.get(name) or None,
                candidate_example=after.get(name) or None,
            )
            for status, found in listed.items()
            for name in sorted(found)
        ],
        warnings=warnings,
        doubts=doubts,
    )


def _populations(sessions: Sessions, scenarios: Texts, gate: GateSettings) -> Matched:
    is_candidate = sessions.is_candidate()
    strata = np.full(len(is_candidate), "all", dtype=object)
    for name in gate.strata:
        strata = strata + "\x1f" + sessions.property(name)
    chosen = _is_shared(strata, is_candidate)
    groups, names = numbered(strata[chosen])

    clusters = sessions.column(lambda run: run.values("user", gate.user)) if gate.user else scenarios
    recur = gate.user or all(len(set(clusters[side])) >= FEWEST_CLUSTERS for side in (~is_candidate, is_candidate))
    units, distinct = numbered(np.where(clusters == "", np.arange(len(clusters)).astype(str), clusters)[chosen])

    within = f" within each {' and '.join(gate.strata)}" if gate.strata else ""
    warnings = [
        f"The runs are not paired, so a change in the mix of traffic{within} can alone move a mean or show as a cause."
        + ("" if gate.strata else " To hold the mix still, name attributes in `strata` under [gate].")
    ]
    if not chosen.all():
        warnings.append(f"Sessions left out because the other run has none in their stratum: {(~chosen).sum():,}.")
    shares = {"baseline": chosen[~is_candidate].mean(), "candidate": chosen[is_candidate].mean()}
    return Matched(
        whole=sessions,
        sessions=sessions.where(chosen),
        design=Design(is_candidate[chosen], groups, False, units if recur and len(distinct) < len(units) else None),
        group_names=names,
        method=f"Not paired: compared as populations{within}.",
        warnings=warnings,
        doubts=[
            f"Only {format_percent(share, 0)} of the {side}'s sessions are in strata that both runs have."
            for side, share in shares.items()
            if 0 < share < PAIRED_SHARE
        ],
    )
