-- One row per service, evaluator and label, for the judged and imported scores whose labels come from a short list.
with counted as (
    select
        sessions.service,
        scores.evaluator,
        scores.label,
        count(*) as targets
    from scores
    inner join sessions on scores.session_id = sessions.session_id
    where
        scores.evaluator in (select evaluator from evaluators where kind in ('judge', 'imported'))
        and scores.status = 'scored'
        and scores.label is not null
    group by sessions.service, scores.evaluator, scores.label
)

select service, evaluator, label, targets
from counted
window whole as (partition by evaluator)
qualify count(distinct label) over whole <= 12 and max(length(label)) over whole <= 40
order by evaluator, service, label
