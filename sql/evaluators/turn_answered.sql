-- One row per turn. Some instrumentations write no response on some paths. That is no gap in coverage while most of
-- a service's responses are recorded: beyond that, its crashes would be all that is left to average.
with recording_services as (
    select service
    from checked_turns
    group by service
    having count_if(answered) > count(*) - count(answered)
)

select
    turns.session_id,
    turns.trace_id,
    turns.answered::double as value,
    not (
        turns.is_unrecorded is true
        and exists (from recording_services where recording_services.service is not distinct from turns.service)
    ) as applies,
    case
        when turns.answered is null then 'The telemetry does not show whether the agent answered.'
        when not turns.answered then 'The agent gave no answer.'
    end as explanation
from checked_turns as turns
