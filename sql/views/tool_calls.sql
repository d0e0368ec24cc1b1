select
    traces.run,
    traces.session_id,
    traces.trace_id,
    traces.turn_index,
    built.span_id,
    built.call_index,
    built.step,
    built.call_id,
    built.agent_id,
    built.agent,
    built.name,
    built.arguments,
    built.arguments_malformed,
    built.result,
    built.failed,
    utc(built.start_ns) as started_at,
    utc(built.end_ns) as ended_at,
    (built.end_ns - built.start_ns) / 1e6 as duration_ms,
    built.declared,
    built.description,
    built.parameters
from built_tool_calls as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
where traces.turn_index is not null
