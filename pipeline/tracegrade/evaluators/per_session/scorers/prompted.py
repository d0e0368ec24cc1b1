"""Built-in and custom judges: one call for each target."""

from collections.abc import Sequence

from tracegrade.evaluators.per_session.catalog import SessionEvaluator
from tracegrade.evaluators.per_session.judges.chat import ChatJudge
from tracegrade.evaluators.per_session.score import Score
from tracegrade.evaluators.per_session.scorers.base import Request, Scorer
from tracegrade.evaluators.per_session.scorers.rubrics import Rubric, choose_rubric, rubrics_of
from tracegrade.evaluators.per_session.session import Target
from tracegrade.evaluators.per_session.verdict_cache import verdict_key


class PromptedScorer(Scorer):
    def __init__(self, evaluator: SessionEvaluator, judge: ChatJudge, max_chars: int) -> None:
        super().__init__(evaluator)
        self._judge, self._max_chars, self._rubrics = judge, max_chars, rubrics_of(evaluator)

    def prepare(self, target: Target) -> Score | Request | None:
        if not isinstance(rubric := choose_rubric(self.evaluator, self._rubrics, target), Rubric):
            return rubric
        prompt, is_shortened = rubric.prompt(target, self.evaluator.level, self._max_chars)
        evidence_key = verdict_key(self.evaluator.judge, prompt.system, prompt.evidence)
        values = [rating.value for rating in rubric.scale]
        key = verdict_key(evidence_key, prompt.question, values, self._judge.identity)
        return Request(target, key, evidence_key if prompt.evidence else None, prompt.size, is_shortened=is_shortened)

    def open(self) -> None:
        self._judge.back_end.open()

    def score(self, requests: Sequence[Request], *, will_recur: bool) -> list[Score]:
        target = requests[0].target
        rubric = choose_rubric(self.evaluator, self._rubrics, target)
        assert isinstance(rubric, Rubric)
        prompt, _ = rubric.prompt(target, self.evaluator.level, self._max_chars)
        return [rubric.read(self._judge.ask(prompt, will_recur=will_recur))]
