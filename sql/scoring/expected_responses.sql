-- One row per response expected of a session, with the turn that it belongs to if there is one.
create temp table expected_responses as
with expected as (
    select
        matches.session_id,
        unnest(given.responses) as response
    from matches
    inner join given_references as given on matches.reference_id = given.reference_id
),

placed as (
    select
        expected.session_id,
        expected.response.text as expected_response,
        expected.response.trace_id is not null or expected.response.turn_index is not null as is_targeted,
        case
            when expected.response.trace_id is null then coalesce(expected.response.turn_index, sessions.turn_count - 1)
            else named.turn_index
        end as turn_index
    from expected
    inner join sessions on expected.session_id = sessions.session_id
    left join traces as named on expected.session_id = named.session_id and expected.response.trace_id = named.trace_id
    where sessions.turn_count > 0
)

select
    placed.session_id,
    traces.trace_id,
    placed.expected_response,
    placed.is_targeted
from placed
left join traces on placed.session_id = traces.session_id and placed.turn_index = traces.turn_index
