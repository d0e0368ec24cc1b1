-- placed_traces: one row per trace, file and part that a run reads.
-- A trace's cell is the 17 seconds in which it starts, then eight bits of its id's hash. A slice is a range of cells.
create temp table placed_traces as
with wanted as (
    select
        trace_id,
        file_id,
        batch,
        part,
        bytes,
        coalesce(min(first_span_ns) over trace, min(first_record_ns) over trace) as start_ns
    from trace_index
    where file_id in (select unnest(getvariable('file_ids')::bigint[]))
    window trace as (partition by trace_id)
)

select
    trace_id,
    file_id,
    batch,
    part,
    bytes,
    (coalesce(start_ns, 0) >> 34) * 256 + (hash(trace_id) % 256)::bigint as cell
from wanted
where
    coalesce(start_ns >= getvariable('read_from_ns'), true)
    and coalesce(start_ns < getvariable('trace_until_ns'), true)
