-- One row per evaluator and session: its targets by status, and their mean.
create temp table session_totals as
select
    evaluator,
    session_id,
    avg(value) as value,
    count(*) as targets,
    count_if(status = 'scored')::bigint as scored,
    count_if(status = 'error')::bigint as errors,
    count_if(status != 'skipped' or applies is not false)::bigint as applicable
from scores
group by evaluator, session_id
