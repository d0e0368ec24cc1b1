-- Which tools are used in more or fewer sessions than in the run before the last?
with earlier_run as (
    select run
    from main.runs
    anti join latest.runs as newest using (run)
    order by created_at desc
    limit 1
),

both_runs as (
    select false as is_later, trajectory from main.sessions semi join earlier_run using (run) where turn_count > 0
    union all
    select true as is_later, trajectory from latest.sessions where turn_count > 0
),

sizes as (
    select
        nullif(count(*) filter (where not is_later), 0) as sessions_before,
        nullif(count(*) filter (where is_later), 0) as sessions_after
    from both_runs
),

uses as (
    select is_later, unnest(list_distinct(trajectory)) as tool from both_runs
)

select
    uses.tool,
    round(count(*) filter (where not uses.is_later) / sizes.sessions_before, 4) as share_before,
    round(count(*) filter (where uses.is_later) / sizes.sessions_after, 4) as share_after,
    round(share_after - share_before, 4) as change,
    (select earlier_run.run from earlier_run) as run_before
from uses
cross join sizes
group by uses.tool, sizes.sessions_before, sizes.sessions_after
order by abs(change) desc, uses.tool asc
