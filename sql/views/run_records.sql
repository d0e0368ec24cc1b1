-- run_records: one row per run and distinct record, with its typed fields. `spans`, `records` and `messages` share it.
select
    traces.run,
    traces.session_id,
    traces.trace_id,
    built.* exclude (slice),
    fields.kind,
    fields.span_id,
    fields.parent_span_id,
    fields.name,
    fields.scope,
    fields.service,
    fields.start_ns,
    fields.end_ns,
    fields.status
from staged_fields as fields
inner join traces on fields.trace_id = traces.trace_id
inner join built_records as built on fields.record_id = built.record_id
-- Not an equality: DuckDB would join on it first, and pair each record with every trace of its slice.
where starts_with(traces.slice, built.slice)
