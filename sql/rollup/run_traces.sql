-- run_traces: one row per trace that the run keeps. Filters keep or drop whole sessions.
create temp table run_traces as
with narrow as (
    select * exclude (user_prompt, response, prompt_source, response_source, error, token_source)
    from built_traces
),

kept as (
    select session_id
    from narrow
    group by session_id
    having
        coalesce(coalesce(max(end_ns) filter (is_turn), max(end_ns)) >= getvariable('since_ns'), true)
        and coalesce(coalesce(max(end_ns) filter (is_turn), max(end_ns)) < getvariable('until_ns'), true)
        and (getvariable('services') is null or bool_or(list_contains(getvariable('services')::varchar[], service)))
        and (getvariable('sessions') is null or list_contains(getvariable('sessions')::varchar[], session_id))
),

costs as (
    select
        built.trace_id,
        whole_sum(coalesce(
            token_cost(
                prices, built.uncached_tokens, built.output_tokens, built.cache_read_tokens, built.cache_write_tokens
            ),
            built.list_cost_usd
        )::decimal(24, 12), built.failed) as cost_usd,
        min(built.model) filter (
            built.list_cost_usd is null and prices.model is null and built.uncached_tokens + built.output_tokens > 0
        ) as unpriced_model
    from built_model_calls as built
    left join prices on built.model = prices.model
    group by built.trace_id
)

select
    narrow.*,
    turn_ns(narrow) as duration_ns,
    if(is_cut_off(narrow), null, costs.cost_usd) as cost_usd,
    costs.unpriced_model,
    if(narrow.is_turn, row_number() over (
        partition by narrow.session_id order by not narrow.is_turn, narrow.start_ns, narrow.trace_id
    ) - 1, null) as turn_index
from narrow
semi join kept on narrow.session_id = kept.session_id
left join costs on narrow.trace_id = costs.trace_id
