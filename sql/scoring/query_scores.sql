-- One row per target of a user's query. A value off the evaluator's scale is an error, not a score.
insert into scores by name
with weighed as (
    select
        query_rows.*,
        evaluators.evaluator,
        evaluators.level,
        is_off_scale(query_rows.value, evaluators.low, evaluators.high) as is_off,
        case
            when is_off or query_rows.status not in ('scored', 'skipped') then 'error'
            when query_rows.status = 'skipped' or query_rows.value is null then 'skipped'
            else 'scored'
        end as outcome
    from query_rows
    inner join evaluators on evaluators.evaluator = $evaluator
)

select
    evaluator,
    level,
    session_id,
    case when level != 'session' then trace_id end as trace_id,
    case when level = 'tool_call' then span_id end as span_id,
    outcome as status,
    outcome != 'skipped' or applies is not false as applies,
    case when outcome = 'scored' then value end as value,
    label,
    case when is_off then 'The value ' || value || ' is off the scale.' else explanation end as explanation
from weighed
