-- One row per run, oldest first.
with counted as (
    select run, count(*) as sessions
    from sessions
    group by run
)

select
    runs.run,
    date_trunc('second', runs.created_at) as created_at,
    runs.series,
    coalesce(counted.sessions, 0) as sessions,
    runs.complete,
    runs.against,
    runs.verdict,
    runs.sources
from runs
left join counted using (run)
order by runs.created_at
