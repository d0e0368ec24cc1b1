-- What does each model cost, and how fast is it?
select
    model,
    count(*) as calls,
    count(*) filter (where failed) as failures,
    sum(input_tokens) as input_tokens,
    sum(output_tokens) as output_tokens,
    round(sum(cost_usd), 6) as known_cost_usd,
    count(*) filter (where cost_usd is null) as calls_of_unknown_cost,
    round(median(duration_ms)) as median_ms
from latest.model_calls
group by model
order by known_cost_usd desc nulls last, model asc
