-- tool_contents: one row per tool node that has records.
create temp table tool_contents as
select
    span_key,
    arg_min(input_text, rank) as input_text,
    arg_min(output_text, rank) as output_text,
    arg_min(call_id, rank) as call_id,
    arg_min(tool_description, rank) as tool_description,
    arg_min(tool_parameters, rank) as tool_parameters,
    arg_min(exception, rank) as exception
from contents
where role = 'tool'
group by span_key;

drop table contents;

-- replayed: one row per result in a model's input, for the calls of the request before it.
create temp table replayed as
with last_calls as (
    select
        span_key,
        max(message_index) filter (kind = 'call') as call_index,
        max(message_index) filter (kind = 'text' and value <> '') as text_index,
        arg_max(name, (message_index, part_index)) filter (kind = 'call') as name,
        arg_max_null(value, (message_index, part_index)) filter (kind = 'call') as arguments
    from parts
    where direction = 'input' and (kind = 'call' or role = 'assistant')
    group by span_key
)

select
    row_number() over (order by parts.span_key, parts.message_index, parts.part_index)::integer as replay_key,
    model_steps.span_key as model_key,
    model_steps.context_key,
    model_steps.next_key,
    parts.call_id,
    parts.name,
    parts.value,
    parts.failed,
    row_number() over (
        partition by parts.span_key order by parts.message_index desc, parts.part_index desc
    ) as place_from_end,
    if(parts.message_index > last_calls.call_index, last_calls.name, null) as follows_call,
    last_calls.arguments as last_arguments,
    -- The model has answered since.
    (last_calls.text_index > greatest(parts.message_index, last_calls.call_index)) is true as is_old
from parts
inner join model_steps on parts.span_key = model_steps.next_key
left join last_calls on parts.span_key = last_calls.span_key
where parts.kind = 'result' and parts.direction = 'input';

create temp table results as
with wrapped as (
    select
        contents.span_key as result_key,
        nodes.framework,
        case
            when has_trait(nodes.framework, 'prints_tool_messages') then tool_message_json(contents.output_text)
            else contents.output_text
        end as value
    from tool_contents as contents
    inner join nodes on contents.span_key = nodes.span_key
    union all
    select
        -replayed.replay_key as result_key,
        nodes.framework,
        json_text(replayed.value) as value
    from replayed
    inner join nodes on replayed.model_key = nodes.span_key
)

select * from unwrapped_results('wrapped');

-- tool_spans: one row per tool node, with its arguments and result out of their wrappers.
create temp table tool_spans as
-- A failed span that names no tool: the agent's state has a failed result that repeats its error.
with named_by_error as (
    select
        tools.span_key,
        min(parts.name) as name
    from parts
    inner join nodes as agents on parts.span_key = agents.span_key
    inner join nodes as tools on agents.trace_key = tools.trace_key
    where
        parts.kind = 'result' and parts.failed and tools.role = 'tool' and tools.failed and tools.tool_name is null
        and contains(json_text(parts.value), tools.error)
    group by tools.span_key
    having min(parts.name) = max(parts.name)
)

select
    nodes.span_key,
    nodes.context_key,
    tool_steps.model_key,
    coalesce(
        nodes.tool_name,
        results.name,
        -- Some spans are named for the tool's class.
        if(
            regexp_matches(nodes.name, '(Tool\.task|StructuredTool|DynamicTool)$'), null,
            coalesce(nodes.entity_name, regexp_replace(nodes.name, '^execute_tool |\.(tool|__call__|acall)$', '', 'g'))
        ),
        named_by_error.name
    ) as name,
    coalesce(contents.call_id, results.call_id) as call_id,
    tool_arguments(contents.input_text) as arguments,
    not has_trait(nodes.framework, 'injects_state') as shows_defaults,
    results.value as result,
    (nodes.failed or (coalesce(results.failed, false) and not nodes.is_paused))
    and asks_confirmation(nodes.framework, results.value) is not true as failed,
    coalesce(contents.exception, nodes.error) as error,
    contents.tool_description as description,
    contents.tool_parameters as parameters
from nodes
inner join tool_steps on nodes.span_key = tool_steps.span_key
left join tool_contents as contents on nodes.span_key = contents.span_key
left join results on nodes.span_key = results.result_key
left join named_by_error on nodes.span_key = named_by_error.span_key
where nodes.role = 'tool'
