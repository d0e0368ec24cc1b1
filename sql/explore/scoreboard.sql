-- One row per evaluator: scores first, then measures such as latency.
select evaluator, mean, ci_low, ci_high, scored, errors, coverage
from summary
inner join evaluators using (evaluator)
order by kind = 'metric', evaluator
