-- One row per tool call: the narrow columns that the checks and trajectory matches read.
create temp table checked_calls as
select
    session_id,
    trace_id,
    span_id,
    turn_index,
    step,
    call_index,
    name,
    failed,
    declared,
    arguments_malformed,
    case when arguments is not null then hash(json_normalize(arguments)::varchar) end as arguments_key,
    hash(parameters::varchar, arguments::varchar) as pair_key
from tool_calls
