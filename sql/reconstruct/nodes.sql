-- nodes: one row per agent, model request, tool execution, handoff or step, however many nested spans record it.
-- `depth` is the number of tools around it: 0 for what speaks to the user.
create temp table layers as
with with_roles as (
    select
        numbered.* exclude (role, markers, session_id, conversation_id, log_group),
        tree.* exclude (span_key)
    from numbered
    inner join tree on numbered.span_key = tree.span_key
    where tree.role in ('agent', 'model', 'tool', 'handoff', 'step')
)

select * from with_roles
where role <> 'step' or trace_id not in (
    select trace_id from with_roles
    where role = 'model'
);

create temp table nodes as
with inner_layers as (
    select
        call_key,
        arg_min(input_tokens, (layer, span_key)) as input_tokens,
        arg_min(output_tokens, (layer, span_key)) as output_tokens,
        arg_min(total_tokens, (layer, span_key)) as total_tokens,
        arg_min(cache_read_tokens, (layer, span_key)) as cache_read_tokens,
        arg_min(cache_write_tokens, (layer, span_key)) as cache_write_tokens,
        arg_min(model, (layer, span_key)) as model,
        arg_max(provider, (layer, span_key)) as provider,
        arg_min(tool_name, (layer, span_key)) as tool_name,
        arg_min(error, (layer, span_key)) as error,
        bool_and(status = 'ERROR' or coalesce(is_flagged, false)) as is_error
    from layers
    where call_key <> span_key
    group by call_key
),

merged as (
    select
        outer_layer.* exclude (call_key, layer, record_id, is_flagged, status) replace (
            coalesce(outer_layer.input_tokens, inner_layers.input_tokens) as input_tokens,
            coalesce(outer_layer.output_tokens, inner_layers.output_tokens) as output_tokens,
            coalesce(outer_layer.total_tokens, inner_layers.total_tokens) as total_tokens,
            coalesce(outer_layer.cache_read_tokens, inner_layers.cache_read_tokens) as cache_read_tokens,
            coalesce(outer_layer.cache_write_tokens, inner_layers.cache_write_tokens) as cache_write_tokens,
            coalesce(outer_layer.model, inner_layers.model) as model,
            coalesce(inner_layers.provider, outer_layer.provider) as provider,
            coalesce(outer_layer.tool_name, inner_layers.tool_name) as tool_name,
            coalesce(outer_layer.error, inner_layers.error) as error,
            coalesce(outer_layer.has_dropped, false) as has_dropped
        ),
        outer_layer.status = 'ERROR' or coalesce(outer_layer.is_flagged, false)
        or coalesce(inner_layers.is_error and outer_layer.role = 'tool', false) as is_error
    from layers as outer_layer
    left join inner_layers on outer_layer.span_key = inner_layers.call_key
    where outer_layer.call_key = outer_layer.span_key
)

select
    * exclude (is_error),
    is_error and coalesce(is_pause(error), false) as is_paused,
    is_error and not is_paused as failed,
    -- Spans with no agent above them share one for their trace.
    coalesce(owner_key, -min(span_key) over (partition by trace_id)) as context_key
from merged
