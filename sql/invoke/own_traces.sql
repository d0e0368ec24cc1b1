-- own_traces: one row per trace that carries a trace id or a session id that `invoke` sent.
create temp table own_traces as
with counted as (
    select
        trace_id,
        session_id,
        count(*) as record_count
    from records
    where
        list_contains(getvariable('trace_ids'), trace_id)
        or list_contains(getvariable('session_ids'), session_id)
    group by trace_id, session_id
)

select
    counted.trace_id,
    counted.session_id,
    counted.record_count,
    turns.service,
    turns.trace_id is not null as is_turn,
    coalesce(turns.failed, false) as failed,
    coalesce(turns.failed or (turns.user_prompt is not null and turns.answered is not null), false) as has_ending,
    epoch_ns(turns.started_at) as start_ns,
    epoch_ns(turns.ended_at) as end_ns
from counted
left join turns on counted.trace_id = turns.trace_id;
