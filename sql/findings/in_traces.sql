-- One row per kind of problem in the run's traces, and subject.
with problems as (
    select
        trace_id,
        unnest(problems, recursive := true)
    from run_traces
    union all
    select
        trace_id,
        'price_unknown' as kind,
        unpriced_model as subject,
        1 as count
    from run_traces
    where unpriced_model is not null
)

select
    kind,
    subject,
    sum(count)::bigint as count,
    'trace ' || min(trace_id) as example
from problems
group by kind, subject
order by count desc, kind, subject
