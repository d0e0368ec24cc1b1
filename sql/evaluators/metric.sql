-- One row per session with turns.
select
    session_id,
    ($measure)::double as value,
    true as applies,
    case when ($measure) is null then 'The telemetry does not show it.' end as explanation
from sessions
where turn_count > 0
