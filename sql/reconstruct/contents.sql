-- contents: one row per node that has records, with its content still encoded. This is the one pass over raw records.
create temp table node_records as
select
    record_id,
    call_key as span_key,
    role,
    layer,
    start_ns as time_ns
from layers
where record_id is not null and role <> 'handoff'
union all
select
    entries.record_id,
    layers.call_key as span_key,
    layers.role,
    layers.layer,
    entries.start_ns as time_ns
from entries
inner join layers on entries.trace_id = layers.trace_id and entries.span_id = layers.span_id
where entries.kind in ('content', 'event') and layers.role <> 'handoff';

create temp table contents as
with wanted as (
    select
        false as session_id,
        false as trace_id,
        node_records.* exclude (record_id),
        staged_records.record
    from staged_records
    inner join node_records on staged_records.record_id = node_records.record_id
)

select * from span_contents(wanted)
