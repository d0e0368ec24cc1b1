-- members: one row per trace of the slices to build, and file that holds records of it.
create temp table members as
with slices as (
    select unnest(getvariable('slices'), recursive := true)
)

select distinct
    slices.slice_group,
    slices.key as slice,
    traces.trace_id,
    hash(traces.trace_id) as trace_key,
    traces.batch,
    traces.file_id
from placed_traces as traces
asof inner join slices on traces.cell >= slices.first_cell
where traces.cell <= slices.last_cell
