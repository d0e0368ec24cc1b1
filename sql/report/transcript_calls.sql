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
where trace_id in (select shown_turns.trace_id from shown_turns)
qualify row_number() over (
    partition by session_id
    order by
        coalesce(failed or span_id in (select shown_problems.span_id from shown_problems where gap > 0), false) desc,
        turn_index asc,
        call_index asc
) <= getvariable('calls_shown')
order by call_index
