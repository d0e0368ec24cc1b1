-- One row: the run's sessions in total.
select
    count(*) as sessions,
    count(distinct service) as services,
    min(service) as first_service,
    count(distinct scenario_id) as scenarios,
    list_sort(list(distinct framework) filter (where framework is not null)) as frameworks,
    list_sort(list_distinct(flatten(list(distinct models)))) as models,
    min(started_at) as started_at,
    max(ended_at) as ended_at,
    sum(turn_count) as turns,
    sum(failed_turn_count) as failed_turns,
    sum(tool_call_count) as tool_calls,
    sum(failed_tool_call_count) as failed_tool_calls
from sessions
