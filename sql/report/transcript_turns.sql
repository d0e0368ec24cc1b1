-- One row per turn shown, with the start of each of its texts.
select
    turns.session_id,
    turns.trace_id,
    turns.turn_index,
    turns.duration_ms,
    turns.failed,
    turns.answered,
    turns.tool_call_count,
    text_start(turns.user_prompt) as prompt,
    text_start(turns.response) as response,
    text_start(turns.error) as error,
    text_start(turn_references.expected_response) as expected
from turns
left join turn_references on turns.trace_id = turn_references.trace_id
where list_contains(getvariable('shown_turns')::varchar[], turns.trace_id)
order by turns.turn_index
