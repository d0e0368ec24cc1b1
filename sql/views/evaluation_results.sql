select
    traces.run,
    traces.session_id,
    built.named_trace_id as trace_id,
    built.span_id,
    utc(built.start_ns) as recorded_at,
    utc(built.observed_ns) as observed_at,
    built.attributes
from built_evaluation_results as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
