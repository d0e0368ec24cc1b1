-- One row per tool: those that fail most first, so that a cap hides only healthy ones.
select
    name,
    count(*) as calls,
    count(distinct session_id) as sessions,
    count(*) filter (where failed) as failures,
    avg(failed::integer) as failure_rate,
    median(duration_ms) as median_ms,
    quantile_cont(duration_ms, 0.95) as p95_ms,
    count(*) over () as total
from tool_calls
group by name
order by failures desc, calls desc, name asc
limit 100
