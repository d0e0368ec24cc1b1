-- members: one row per trace of some slices, and file that holds records of it.
with slices as (
    select unnest(getvariable('slices'), recursive := true)
)

select distinct
    slices.key as slice,
    traces.trace_id,
    hash(traces.trace_id) as trace_key,
    traces.file_id
from placed_traces as traces
inner join slices on traces.cell between slices.first_cell and slices.last_cell
