-- One row: what a run read, and what it rebuilt.
with read_in as (
    select
        count(*) as files,
        coalesce(list(distinct container order by container) filter (where container is not null), []) as containers,
        coalesce(sum(records), 0) as records,
        coalesce(sum(skipped), 0) as skipped,
        coalesce(sum(rejected), 0) as rejected
    from files
),

rebuilt as (
    select
        count(*) as sessions,
        coalesce(sum(turn_count), 0) as turns,
        coalesce(sum(tool_call_count), 0) as tool_calls,
        coalesce(list(distinct framework order by framework) filter (where framework is not null), []) as frameworks
    from sessions
)

select * from read_in cross join rebuilt
