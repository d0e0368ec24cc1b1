-- Which tools take the most time?
select
    name as tool,
    count(*) as calls,
    round(sum(duration_ms) / 1000, 1) as total_s,
    round(median(duration_ms)) as median_ms,
    round(quantile_cont(duration_ms, 0.95)) as p95_ms
from latest.tool_calls
group by name
order by sum(duration_ms) desc, tool asc
