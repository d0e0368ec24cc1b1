select
    traces.run,
    traces.session_id,
    traces.trace_id,
    traces.turn_index,
    built.span_id,
    built.agent_id,
    built.agent,
    built.model,
    built.provider,
    utc(built.start_ns) as started_at,
    utc(built.end_ns) as ended_at,
    (built.end_ns - built.start_ns) / 1e6 as duration_ms,
    built.input_tokens,
    built.output_tokens,
    built.cache_read_tokens,
    built.cache_write_tokens,
    coalesce(
        token_cost(
            prices, built.uncached_tokens, built.output_tokens, built.cache_read_tokens, built.cache_write_tokens
        ),
        built.list_cost_usd
    ) as cost_usd,
    built.failed
from built_model_calls as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
left join prices on traces.run = prices.run and built.model = prices.model
where traces.turn_index is not null and not built.is_total
