-- One row per tool call. Many instrumentations never record declarations, so their absence is no gap in coverage.
select
    session_id,
    trace_id,
    span_id,
    declared::double as value,
    declared is not null as applies,
    case
        when declared is null then 'The declared tools were not recorded in full.'
        when not declared then coalesce(name, 'The tool') || ' is not among the declared tools.'
    end as explanation
from checked_calls
