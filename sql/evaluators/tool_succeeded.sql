-- One row per tool call.
select
    session_id,
    trace_id,
    span_id,
    (not failed)::double as value,
    true as applies,
    case
        when failed is null then 'The telemetry does not show how the call ended.'
        when failed then coalesce(name, 'The tool') || ' failed.'
    end as explanation
from checked_calls
