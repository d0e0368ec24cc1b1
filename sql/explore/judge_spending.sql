-- One row: what the judges cost. One unknown cost makes the total unknown.
select
    sum(calls) as calls,
    sum(cached) as cached,
    if(count(cost_usd) = count(*), sum(cost_usd), null) as cost_usd
from judge_usage
