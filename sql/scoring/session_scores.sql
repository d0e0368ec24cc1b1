-- One row per evaluator and session that it applies to.
insert into session_scores by name
select
    evaluator,
    session_id,
    avg(value) as value
from scores
where applies is not false or status != 'skipped'
group by evaluator, session_id
