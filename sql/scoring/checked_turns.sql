-- One row per turn: the narrow columns that the checks read.
create temp table checked_turns as
select
    traces.session_id,
    traces.trace_id,
    built.service,
    built.answered,
    built.failed,
    built.tool_call_count,
    left(built.error, 300) as error,
    -- The turn is whole and has its prompt, but its instrumentation wrote no response.
    list_contains(list_transform(built.problems, lambda problem: problem.kind), 'response_missing') as is_unrecorded,
    list_has_any(
        list_transform(built.problems, lambda problem: problem.kind),
        ['last_spans_lost', 'spans_missing', 'tool_calls_unknown']
    ) as lost_calls
from built_traces as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
where traces.turn_index is not null
