select
    traces.run,
    traces.session_id,
    if(built.trace_id = 'none' or starts_with(built.trace_id, 'session:'), null, built.trace_id) as trace_id,
    built.span_id,
    utc(built.start_ns) as recorded_at,
    built.attributes
from built_evaluation_results as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
