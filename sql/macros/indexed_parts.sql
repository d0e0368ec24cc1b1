-- One row per part of a message that was flattened into indexed attributes. See `message_parts` for the columns.
create macro indexed_parts(by_record) as table
-- Of the spans that record one request, the outermost with indexed attributes is read.
with outermost as not materialized (
    select
        session_id,
        trace_id,
        span_key,
        min(rank) as indexed_rank
    from query_table(by_record)
    where has_indexed_input or has_indexed_output
    group by session_id, trace_id, span_key
),

layers as (
    select
        records.*,
        records.rank = spans.indexed_rank as is_span
    from query_table(by_record) as records
    inner join outermost as spans using (session_id, trace_id, span_key)
    where records.rank - spans.indexed_rank in (0, 1)
),

each_attribute as (
    select
        session_id,
        trace_id,
        span_key,
        has_input_value,
        has_output_value,
        is_trimmed,
        unnest(indexed_keys) as key,
        unnest(indexed_values) as value
    from layers
    where is_span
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
        try_cast(path[3] as integer) as message_index,
        if(direction = 'input', has_input_value, has_output_value) as has_value,
        is_trimmed and direction = 'input' as has_gap
    from each_attribute
),

each_message as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        message_index,
        any_value(has_value) as has_value,
        any_value(has_gap) as has_gap,
        message_role(any_value(value) filter (path[4] = 'role')) as role,
        any_value(value) filter (path[4] = 'content' and len(path) = 4) as content,
        any_value(value) filter (path[4] = 'tool_call_id' and value <> '') as call_id,
        any_value(value) filter (path[4] = 'name') as name,
        list_sort(list({
            'is_call': path[4] in ('tool_calls', 'function_call'),
            'position': coalesce(try_cast(path[5] as integer), 0),
            'field': path[-1],
            'value': value
        }) filter (len(path) > 4)) as nested
    from keyed
    group by session_id, trace_id, span_key, direction, message_index
    having count(message_index) > 0
),

-- An event record takes each message's `content` without its index, and skips the messages that have none. A message
-- with nested parts may or may not have had one, so entries are counted off from both ends.
counted as (
    select
        *,
        count(*) over side as message_count,
        count(*) filter (nested is null) over side as plain_count,
        count(*) over earlier as position,
        count(*) filter (nested is null) over earlier as plain_position,
        row_number() over (
            partition by session_id, trace_id, span_key, call_id order by direction, message_index desc
        ) as use_from_end
    from each_message
    window
        side as (
            partition by session_id, trace_id, span_key, direction order by message_index
            rows between unbounded preceding and unbounded following
        ),
        earlier as (
            partition by session_id, trace_id, span_key, direction order by message_index rows unbounded preceding
        )
),

-- Kept as rows: a list on each of its own messages would grow with the square of the history.
entries as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        len(texts) as total,
        texts[-1].content as last_entry,
        generate_subscripts(texts, 1) as entry_index,
        unnest(texts).content as entry
    from (
        select
            session_id,
            trace_id,
            span_key,
            direction,
            list_filter(
                if(direction = 'input', input_entries, output_entries),
                lambda entry: entry.role <> 'system' and not starts_with(entry.content, '{')
            ) as texts
        from layers
        cross join (values ('input'), ('output')) as directions (direction)
        where not is_span
    ) as sides
),

aligned as (
    select
        counted.*,
        totals.total - has_value::integer as entry_count,
        case
            when content is not null or entry_count <= 0 then null
            when entry_count >= message_count and not has_gap then totals.total + position - message_count
            when nested is not null then null
            -- Some message had neither text nor parts, such as a lone picture. The last can still be placed, if the
            -- first entry is the whole request and ends on the last entry.
            when entry_count < plain_count then case
                when position = message_count and has_value
                    and regexp_matches(split_part(json_text(totals.entry), totals.last_entry, -1), '^[]} ]*$')
                    then totals.total
            end
            when has_gap and message_index < 2 then if(position = plain_position, position + has_value::integer, null)
            when (entry_count = plain_count and not has_gap) or message_count - position = plain_count - plain_position
                then if(plain_count - plain_position < entry_count, totals.total + plain_position - plain_count, null)
            when position = plain_position and not has_gap then position + has_value::integer
        end as entry_index
    from counted
    left join (
        select * exclude (entry_index) from entries
        where entry_index = 1
    ) as totals using (session_id, trace_id, span_key, direction)
),

-- A model may use an id again, so its uses are counted off from the end.
failures as (
    select distinct
        session_id,
        trace_id,
        span_key,
        mark.call_id,
        row_number() over (
            partition by session_id, trace_id, span_key, record_id, mark.call_id order by position desc
        ) as use_from_end,
        true as failed
    from (
        select
            session_id,
            trace_id,
            span_key,
            record_id,
            generate_subscripts(marks, 1) as position,
            unnest(marks) as mark
        from layers
    ) as each_mark
    qualify mark.failed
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
        failures.failed,
        coalesce(content, json_text(entries.entry)) as text
    from aligned
    left join entries using (session_id, trace_id, span_key, direction, entry_index)
    left join failures using (session_id, trace_id, span_key, call_id, use_from_end)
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
        case
            when len(nested_texts) > 0 then array_to_string(nested_texts, chr(10))
            when role in ('user', 'system') then listed_text(text)
            else text
        end as whole_text,
        if(
            role = 'tool' or call_id is not null,
            [message_part('result', to_json(whole_text), call_id, name, failed)],
            [message_part('text', whole_text)]
        ) || list_transform(
            list_filter(coalesce(nested, []), lambda leaf: leaf.is_call and leaf.field = 'name'),
            lambda named: message_part(
                'call',
                call_field(nested, named.position, 'arguments'),
                call_field(nested, named.position, 'id'),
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
