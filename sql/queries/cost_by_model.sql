-- What does each model cost, and how fast is it?
-- Some frameworks record no calls, only each turn's total. It goes to the session's one model, or else to NULL.
with charges as (
    select model, true as is_call, failed, input_tokens, output_tokens, cost_usd, duration_ms
    from latest.model_calls
    union all by name
    select
        if(len(sessions.models) = 1, sessions.models[1], null) as model,
        false as is_call,
        turns.input_tokens,
        turns.output_tokens,
        turns.cost_usd
    from latest.turns
    inner join latest.sessions using (session_id)
    where turns.token_source = 'agent'
)

select
    model,
    nullif(count(*) filter (where is_call), 0) as calls,
    count(*) filter (where not is_call) as agent_totals,
    sum(failed::integer) as failures,
    sum(input_tokens) as input_tokens,
    sum(output_tokens) as output_tokens,
    round(sum(cost_usd), 6) as known_cost_usd,
    count(*) filter (where cost_usd is null) as calls_of_unknown_cost,
    round(median(duration_ms)) as median_ms
from charges
group by model
order by known_cost_usd desc nulls last, model asc
