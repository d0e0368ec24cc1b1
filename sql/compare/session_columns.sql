-- One row: each column is a JSON list with an entry for every session, in order. Only some keep their id.
select
    to_json(list(
        if(numbered.place % getvariable('id_step') = 0, sessions.session_id, null) order by numbered.place
    )) as session_id,
    to_json(list(sessions.scenario_id order by numbered.place)) as scenario,
    to_json(list(numbered.prompt order by numbered.place)) as prompt,
    to_json(list(sessions.turn_count order by numbered.place)) as turns,
    to_json(list(round(sessions.duration_ms, 3) order by numbered.place)) as latency_ms,
    to_json(list(sessions.input_tokens + sessions.output_tokens order by numbered.place)) as tokens,
    to_json(list(round(sessions.cost_usd, 9) order by numbered.place)) as cost_usd
from sessions
inner join numbered_sessions as numbered on sessions.session_id = numbered.session_id
