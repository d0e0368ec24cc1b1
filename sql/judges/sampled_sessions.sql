-- sampled_sessions: one row per session of the sample, with its place in the sample's order.
-- Trials of a scenario that the references name are drawn by scenario and trial number, so that two runs of one
-- suite judge the same scenarios and can be paired.
create or replace temp table sampled_sessions as
with trials as (
    select
        sessions.session_id,
        sessions.turn_count + coalesce(sessions.tool_call_count, 0) as target_count,
        session_references.scenario_id,
        row_number() over (
            partition by session_references.scenario_id order by sessions.started_at, sessions.session_id
        ) as trial
    from sessions
    left join session_references on sessions.session_id = session_references.session_id
    where sessions.turn_count > 0
),

drawn as (
    select
        session_id,
        target_count,
        ('0x' || md5(coalesce(scenario_id || '#' || trial, session_id))[:13])::bigint / 2 ** 52 as lot
    from trials
)

select
    session_id,
    target_count,
    row_number() over (order by lot, session_id) as place
from drawn
where lot < getvariable('sample_share')
qualify place <= getvariable('sample_size')
