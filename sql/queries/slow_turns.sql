-- Which turns kept the user waiting longest?
select
    session_id,
    turn_index,
    round(duration_ms) as duration_ms,
    model_call_count,
    tool_call_count,
    left(user_prompt, 100) as user_prompt
from latest.turns
order by turns.duration_ms desc nulls last, session_id asc, turn_index asc
limit 20
