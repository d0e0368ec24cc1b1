select
    traces.run,
    traces.session_id,
    traces.trace_id,
    built.span_id,
    built.kind,
    staged_records.record::json as record
from built_records as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
inner join staged_records on built.record_id = staged_records.record_id
