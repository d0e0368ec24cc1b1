-- layers: one row per span that records an agent, a model request, a tool execution, a handoff or a step.
create temp table layers as
with with_roles as (
    select
        numbered.record_id,
        numbered.trace_key,
        numbered.span_hash,
        numbered.class_key,
        numbered.start_ns,
        numbered.end_ns,
        numbered.is_stand_in,
        tree.*
    from numbered
    inner join tree on numbered.span_key = tree.span_key
    where tree.role in ('agent', 'model', 'tool', 'handoff', 'step')
)

select * from with_roles
where role <> 'step' or trace_key not in (
    select trace_key from with_roles
    where role = 'model'
);

-- nodes: one row per such thing, however many nested spans record it.
-- `depth` is the number of tools and guards around it: 0 for what speaks to the user.
create temp table nodes as
with described as (
    select
        layers.* exclude (record_id, span_hash, parent_key),
        fields.span_id,
        fields.service,
        fields.status = 'ERROR' or fields.is_flagged is true as is_error,
        fields.error,
        fields.is_finished,
        fields.has_dropped,
        fields.lost_newest,
        fields.is_indexed,
        if(layers.role = 'tool', fields.tool_name, null) as tool_name,
        if(layers.role = 'tool', fields.entity_name, null) as entity_name,
        if(layers.role = 'agent', fields.agent_name, null) as agent_name,
        fields.model,
        fields.provider,
        fields.input_tokens,
        fields.output_tokens,
        fields.total_tokens,
        fields.cache_read_tokens,
        fields.cache_write_tokens
    from staged_fields as fields
    inner join layers on fields.record_id = layers.record_id
),

inner_layers as (
    select
        call_key,
        arg_min(input_tokens, span_key) as input_tokens,
        arg_min(output_tokens, span_key) as output_tokens,
        arg_min(total_tokens, span_key) as total_tokens,
        arg_min(cache_read_tokens, span_key) as cache_read_tokens,
        arg_min(cache_write_tokens, span_key) as cache_write_tokens,
        arg_min(model, span_key) as model,
        arg_max(provider, span_key) as provider,
        arg_min(tool_name, span_key) as tool_name,
        arg_min(error, span_key) as error,
        bool_and(is_error) as is_error,
        bool_or(is_indexed) as is_indexed
    from described
    where call_key <> span_key
    group by call_key
),

merged as (
    select
        outer_layer.* exclude (call_key, layer) replace (
            coalesce(outer_layer.input_tokens, inner_layers.input_tokens) as input_tokens,
            coalesce(outer_layer.output_tokens, inner_layers.output_tokens) as output_tokens,
            coalesce(outer_layer.total_tokens, inner_layers.total_tokens) as total_tokens,
            coalesce(outer_layer.cache_read_tokens, inner_layers.cache_read_tokens) as cache_read_tokens,
            coalesce(outer_layer.cache_write_tokens, inner_layers.cache_write_tokens) as cache_write_tokens,
            coalesce(outer_layer.model, inner_layers.model) as model,
            coalesce(inner_layers.provider, outer_layer.provider) as provider,
            coalesce(outer_layer.tool_name, inner_layers.tool_name) as tool_name,
            coalesce(outer_layer.error, inner_layers.error) as error,
            outer_layer.is_indexed or inner_layers.is_indexed as is_indexed,
            outer_layer.is_error or (inner_layers.is_error and outer_layer.role = 'tool') is true as is_error
        )
    from described as outer_layer
    left join inner_layers on outer_layer.span_key = inner_layers.call_key
    where outer_layer.call_key = outer_layer.span_key
),

firsts as (
    select
        trace_key,
        min(span_key) as first_key
    from layers
    group by trace_key
)

select
    merged.* exclude (is_error),
    classes.framework,
    classes.treatment,
    classes.is_flat,
    if(merged.role = 'model', null, classes.name) as name,
    merged.is_error and is_pause(merged.error) is true as is_paused,
    merged.is_error and not is_paused as failed,
    -- Spans with no agent above them share one for their trace.
    coalesce(merged.owner_key, -firsts.first_key) as context_key
from merged
inner join classes on merged.class_key = classes.class_key
inner join firsts on merged.trace_key = firsts.trace_key
