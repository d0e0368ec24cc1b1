select
    run,
    session_id,
    trace_id,
    span_id,
    kind,
    staged_records.record::json as record
from run_records
inner join staged_records using (record_id)
