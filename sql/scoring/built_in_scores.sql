-- One row per built-in evaluator and target.
insert into scores by name
select
    evaluator,
    level,
    session_id,
    trace_id,
    span_id,
    case when value is null then 'skipped' else 'scored' end as status,
    applies,
    value,
    case when is_labelled and value = 1 then 'PASS' when is_labelled and value = 0 then 'FAIL' end as label,
    explanation
from (
    $queries
)
