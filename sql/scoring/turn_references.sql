-- One row per turn that has an expected response. One that names its turn wins over one for "the last turn".
insert into turn_references by name
select
    session_id,
    trace_id,
    arg_max(expected_response, (is_targeted, expected_response)) as expected_response
from expected_responses
where trace_id is not null
group by session_id, trace_id
