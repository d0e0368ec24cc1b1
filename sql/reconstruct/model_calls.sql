-- usages: one row per model request or agent, with its tokens and their list price.
create temp table usages as
-- Without spans, the only token counts may be on the messages that the agent handed back: one for each request.
with handed_back as (
    select
        parts.span_key as context_key,
        row_number() over (partition by parts.span_key order by parts.message_index desc) as place_from_end,
        any_value(parts.usage) as usage
    from parts
    semi join nodes on parts.span_key = nodes.span_key and nodes.is_stand_in and nodes.role = 'agent'
    where parts.direction = 'output' and parts.role = 'assistant'
    group by parts.span_key, parts.message_index
),

usage_in_messages as (
    select
        span_key,
        usage
    from said
    where usage is not null and span_key in (select span_key from request_steps)
    union all
    select
        requests.span_key,
        handed_back.usage
    from (
        select
            span_key,
            context_key,
            row_number() over (partition by context_key order by span_key desc) as place_from_end
        from nodes
        where is_stand_in and role = 'model'
    ) as requests
    inner join handed_back using (context_key, place_from_end)
    anti join said on requests.span_key = said.span_key and said.usage is not null
),

counted as (
    select
        nodes.* exclude (input_tokens, output_tokens, cache_read_tokens, cache_write_tokens),
        coalesce(nodes.input_tokens, reported.usage.input_tokens) as input_tokens,
        coalesce(nodes.output_tokens, reported.usage.output_tokens) as output_tokens,
        coalesce(nodes.cache_read_tokens, reported.usage.input_token_details.cache_read) as cache_read_tokens,
        coalesce(nodes.cache_write_tokens, reported.usage.input_token_details.cache_creation) as cache_write_tokens
    from nodes
    left join usage_in_messages as reported on nodes.span_key = reported.span_key
    where nodes.role in ('model', 'agent')
),

split as (
    select
        *,
        coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) as cached_tokens,
        -- Most sources count cached tokens as input too. These are the signs of one that does not.
        if(
            input_tokens < cached_tokens or has_trait(framework, 'counts_cache_apart')
            or total_tokens = input_tokens + output_tokens + cached_tokens,
            input_tokens, input_tokens - cached_tokens
        ) as uncached_tokens
    from counted
)

select
    split.span_key,
    split.trace_key,
    split.span_id,
    split.role,
    split.owner_key,
    split.context_key,
    split.depth,
    split.model,
    split.provider,
    split.start_ns,
    if(split.is_stand_in, null, split.end_ns) as end_ns,
    split.input_tokens,
    split.output_tokens,
    split.cache_read_tokens,
    split.cache_write_tokens,
    split.uncached_tokens,
    split.failed,
    list_transform(
        list_filter(list_prices.rates, lambda tier: split.uncached_tokens + split.cached_tokens > tier.above),
        lambda tier: token_cost(
            tier, split.uncached_tokens, split.output_tokens, split.cache_read_tokens, split.cache_write_tokens
        )
    )[-1] as list_cost_usd
from split
left join list_prices
    on split.model = list_prices.model and split.provider is not distinct from list_prices.provider
    and price_period(split.start_ns) = list_prices.period;

-- built_model_calls: one row per model request; or, where a trace has none, per agent total, marked `is_total`.
create temp table built_model_calls as
with totals as (
    select * from usages
    where
        role = 'agent' and coalesce(input_tokens, output_tokens) is not null
        and trace_key not in (select trace_key from usages where role = 'model')
),

charged as (
    select * from usages
    where role = 'model'
    union all
    -- An agent's total covers the agents directly inside it, but not those behind a tool.
    select totals.* from totals
    anti join totals as outer_totals on totals.owner_key = outer_totals.span_key
)

select
    slices.slice,
    slices.trace_id,
    charged.* exclude (span_key, role, owner_key, context_key, depth),
    agent_ids.agent_id,
    agent_ids.agent,
    charged.role = 'agent' as is_total
from charged
inner join slices on charged.trace_key = slices.trace_key
left join model_steps on charged.span_key = model_steps.span_key
left join agent_ids on model_steps.first_key = agent_ids.first_key
