select
    run,
    session_id,
    trace_id,
    span_id,
    parent_span_id,
    name,
    scope,
    service,
    role,
    utc(start_ns) as started_at,
    utc(end_ns) as ended_at,
    (end_ns - start_ns) / 1e6 as duration_ms,
    status,
    staged_records.record -> 'attributes' as attributes,
    staged_records.record -> '$.resource.attributes' as resource,
    staged_records.record -> 'events' as events
from run_records
inner join staged_records using (record_id)
where kind = 'span'
