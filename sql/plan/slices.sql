-- slices: one row per slice of a run, in order of time.
with starts as (
    select unnest(getvariable('slice_starts')::bigint[]) as first_cell
)

select
    starts.first_cell,
    max(traces.cell) as last_cell,
    sum(traces.bytes)::bigint as bytes,
    list(distinct { 'batch': traces.batch, 'part': traces.part }) as parts,
    concat_ws(' ', count(*), sum(hash(traces.trace_id, traces.file_id)), sum(hash(traces.file_id))) as membership
from placed_traces as traces
asof inner join starts on traces.cell >= starts.first_cell
group by starts.first_cell
order by starts.first_cell
