-- One row per evaluator, for the whole run: those that gate first, and of those the weakest.
select
    summary.* exclude (run),
    evaluators.* exclude (run, evaluator),
    shortfall(summary.mean, evaluators.low, evaluators.high, evaluators.lower_is_better) as gap
from summary
inner join evaluators on summary.evaluator = evaluators.evaluator
order by evaluators.gates desc, round(gap, 9) desc nulls last, summary.evaluator asc
