select
    traces.run,
    traces.session_id,
    traces.trace_id,
    built.span_id,
    built.parent_span_id,
    built.name,
    built.scope,
    built.service,
    built.role,
    utc(built.start_ns) as started_at,
    utc(built.end_ns) as ended_at,
    (built.end_ns - built.start_ns) / 1e6 as duration_ms,
    built.status,
    staged_records.record -> 'attributes' as attributes,
    staged_records.record -> '$.resource.attributes' as resource,
    staged_records.record -> 'events' as events
from built_records as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
inner join staged_records on built.record_id = staged_records.record_id
where built.kind = 'span'
