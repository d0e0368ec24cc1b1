-- One row per evaluator that a judge or an import scored, with its commonest labels.
with counted as (
    select
        scores.evaluator,
        scores.label,
        count(*) as targets
    from scores
    inner join evaluators on scores.evaluator = evaluators.evaluator
    where evaluators.kind in ('judge', 'imported') and scores.status = 'scored' and scores.label is not null
    group by scores.evaluator, scores.label
)

select
    evaluator,
    list({'label': label, 'targets': targets} order by targets desc, label asc)[:8] as commonest,
    count(*) as total
from counted
group by evaluator
