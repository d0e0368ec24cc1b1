-- One row per turn: the narrow columns that the checks read.
create temp table checked_turns as
with noted as (
    select
        traces.session_id,
        traces.trace_id,
        built.service,
        { 'service': built.service, 'framework': built.framework } as agent,
        built.answered,
        built.failed,
        built.model_call_count,
        built.tool_call_count,
        left(built.error, 300) as error,
        has_problem(built, 'spans_missing') as is_spanless,
        has_problem(built, 'last_spans_lost') or has_problem(built, 'tool_calls_unknown') as lacks_calls,
        -- The turn is whole and has its prompt, but its instrumentation wrote no response.
        has_problem(built, 'response_missing') as is_unrecorded
    from built_traces as built
    inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
    where traces.turn_index is not null
),

-- With no spans, calls show only in the models' messages, and only some frameworks' event records name them.
naming_calls as (
    select distinct agent
    from noted
    where tool_call_count > 0 and is_spanless
)

select
    session_id,
    trace_id,
    service,
    answered,
    failed,
    tool_call_count,
    error,
    is_unrecorded,
    lacks_calls or (
        is_spanless and (answered is not true or model_call_count is null or naming_calls.agent is null)
    ) as lost_calls
from noted
left join naming_calls on noted.agent = naming_calls.agent
