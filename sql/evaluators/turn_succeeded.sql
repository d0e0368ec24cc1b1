-- One row per turn.
select
    session_id,
    trace_id,
    (not failed)::double as value,
    true as applies,
    case
        when failed is null then 'The telemetry does not show how the turn ended.'
        when failed then coalesce(error, 'The turn ended in an error.')
    end as explanation
from checked_turns
