-- One row per session shown.
select
    sessions.session_id,
    sessions.service,
    sessions.scenario_id,
    sessions.models,
    sessions.started_at,
    sessions.duration_ms,
    sessions.turn_count,
    sessions.failed_turn_count,
    sessions.cost_usd,
    sessions.trajectory,
    session_references.expected_trajectory,
    sessions.input_tokens + sessions.output_tokens as tokens
from sessions
left join session_references on sessions.session_id = session_references.session_id
where sessions.session_id in (select unnest(getvariable('shown_sessions')))
