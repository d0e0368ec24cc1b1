-- One row per part of a message that was flattened into indexed attributes. See `message_parts` for the columns.
create macro indexed_parts(contents) as table
with each_attribute as (
    select
        session_id,
        trace_id,
        span_key,
        reads_input,
        unnest(indexed_attributes, recursive := true)
    from query_table(contents)
),

-- llm.input_messages.N.message.tool_calls.M.tool_call.function.name, or gen_ai.prompt.N.tool_calls.M.name
keyed as (
    select
        session_id,
        trace_id,
        span_key,
        value,
        string_split(replace(key, '.message.', '.'), '.') as path,
        if(path[2] in ('input_messages', 'prompt'), 'input', 'output') as direction,
        try_cast(path[3] as integer) as message_index
    from each_attribute
    where reads_input or not (key ^@ 'llm.i' or key ^@ 'gen_ai.p')
),

each_message as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        message_index,
        message_role(any_value(value) filter (path[4] = 'role')) as role,
        any_value(value) filter (path[4] = 'content' and len(path) = 4) as content,
        any_value(value) filter (path[4] = 'tool_call_id') as call_id,
        any_value(value) filter (path[4] = 'name') as name,
        list_sort(list({
            'is_call': path[4] in ('tool_calls', 'function_call'),
            'position': coalesce(try_cast(path[5] as integer), 0),
            'field': path[-1],
            'value': value
        }) filter (len(path) > 4)) as nested
    from keyed
    where message_index is not null
    group by session_id, trace_id, span_key, direction, message_index
),

-- An event record takes each message's `content` without its index, and skips the messages that have none. A message
-- with nested parts may or may not have had one, so entries are counted off from both ends.
counted as (
    select
        each_message.*,
        if(direction = 'input', spans.input_entries, spans.output_entries) as entries,
        if(direction = 'input', spans.input_type, spans.output_type) is not null as has_value,
        count(*) over side as message_count,
        count(*) filter (nested is null) over side as plain_count,
        count(*) over earlier as position,
        count(*) filter (nested is null) over earlier as plain_position
    from each_message
    inner join query_table(contents) as spans using (session_id, trace_id, span_key)
    window
        side as (partition by session_id, trace_id, span_key, direction),
        earlier as (partition by session_id, trace_id, span_key, direction order by message_index rows unbounded preceding)
),

restored as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        message_index,
        coalesce(role, if(direction = 'output', 'assistant', null)) as role,
        call_id,
        name,
        nested,
        len(entries) - has_value::integer as entry_count,
        coalesce(content, case
            when entry_count <= 0 then null
            when entry_count >= message_count then entries[position - message_count - 1]
            when nested is not null then null
            when entry_count = plain_count or message_count - position = plain_count - plain_position
                then if(plain_count - plain_position < entry_count, entries[plain_position - plain_count - 1], null)
            when position = plain_position then entries[position + has_value::integer]
        end) as text
    from counted
),

split as (
    select
        *,
        list_transform(
            list_filter(nested, lambda leaf: not leaf.is_call and (
                leaf.field = 'text' or leaf.field = leaf.position::varchar
            ) and not list_contains(nested, struct_update(leaf, field := 'type', value := 'reasoning'))),
            lambda leaf: leaf.value
        ) as nested_texts,
        if(len(nested_texts) > 0, array_to_string(nested_texts, chr(10)), text) as whole_text,
        if(
            role = 'tool' or call_id is not null,
            [message_part('result', to_json(whole_text), call_id, name)],
            [message_part('text', whole_text)]
        ) || list_transform(
            list_filter(coalesce(nested, []), lambda leaf: leaf.is_call and leaf.field = 'name'),
            lambda named: message_part(
                'call',
                list_filter(nested, lambda leaf: leaf.is_call and leaf.position = named.position and leaf.field = 'arguments')[1].value,
                list_filter(nested, lambda leaf: leaf.is_call and leaf.position = named.position and leaf.field = 'id')[1].value,
                named.value
            )
        ) as parts
    from restored
    where role is not null
)

select
    session_id,
    trace_id,
    span_key,
    direction,
    message_index,
    role,
    generate_subscripts(parts, 1) - 1 as part_index,
    unnest(parts, recursive := true)
from split;
