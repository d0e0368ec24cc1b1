-- One row per session, with what its turns say of it. A baseline file refers to a session by its place in order of id.
with turn_facts as (
    select
        session_id,
        any_value(short_hash(if(turn_index = 0, user_prompt, null))) as prompt,
        bool_or(failed or not answered) as has_unanswered_turn
    from turns
    group by session_id
)

select
    sessions.session_id,
    (row_number() over (order by sessions.session_id) - 1)::integer as place,
    turn_facts.prompt,
    turn_facts.has_unanswered_turn
from sessions
left join turn_facts on sessions.session_id = turn_facts.session_id
