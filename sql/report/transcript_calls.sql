-- One row per tool call shown: in each session, those that failed or have a problem, then the earliest.
select
    trace_id,
    span_id,
    call_index,
    name,
    failed,
    duration_ms,
    text_start(arguments) as arguments,
    text_start(result) as result
from tool_calls
where list_contains(getvariable('shown_turns')::varchar[], trace_id)
qualify row_number() over (
    partition by session_id
    order by
        coalesce(failed or list_contains(getvariable('weak_calls')::varchar[], span_id), false) desc,
        turn_index asc,
        call_index asc
) <= getvariable('calls_shown')
order by call_index
