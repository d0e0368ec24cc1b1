-- One row per turn.
select
    session_id,
    trace_id,
    answered::double as value,
    true as applies,
    case
        when answered is null then 'The telemetry does not show whether the agent answered.'
        when not answered then 'The agent gave no answer.'
    end as explanation
from checked_turns
