-- One row per part of a message that was recorded as JSON or as plain text. See `message_parts` for the columns.
create macro serialised_parts(contents) as table
with sides as (
    select
        session_id,
        trace_id,
        span_key,
        role as span_role,
        direction,
        if(direction = 'input', input_text, output_text) as document,
        if(direction = 'input', input_type, output_type) as document_type,
        if(direction = 'input', system_text, null) as system_text,
        list_filter(message_events, lambda event: (event.name = 'choice') = (direction = 'output')) as events,
        has_indexed_input,
        has_indexed_output,
        reads_input
    from query_table(contents)
    cross join (values ('input'), ('output')) as directions (direction)
    where role <> 'tool'
),

opened as (
    select
        * exclude (has_indexed_input, has_indexed_output, reads_input, document_type),
        if(direction = 'input', 'user', 'assistant') as speaker,
        case
            when document_type = 'text/plain' and span_role <> 'model' then null
            when is_json_container(document) then message_places(document)
        end as places,
        -- Structure that does not parse was cut; it is not what anyone said.
        places is null and document_type is distinct from 'text/plain'
        and (starts_with(document, '[{"') or starts_with(document, '{"')) as is_cut
    from sides
    where if(direction = 'input', reads_input and not has_indexed_input, not has_indexed_output)
),

searched as (
    select
        *,
        list_filter(places[:-4], lambda place: starts_with(place, '[') or starts_with(place, '{'))[1] as found,
        coalesce(system_text, first_found(places[-3:])::varchar) as system_prompt
    from opened
),

listed as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        case
            when system_prompt is null or events[1].name = 'system' then []
            else [{
                'speaker': 'system', 'is_encoded': false, 'is_bare': false,
                'message': json_object('content', if(
                    (system_text is null or starts_with(system_text, '[')) and json_valid(system_prompt),
                    system_prompt::json, to_json(system_prompt)
                ))::varchar
            }]
        end || case
            when len(events) > 0 and (places is null or events[1].is_encoded)
                then list_transform(events, lambda event: {
                    'speaker': if(event.name = 'choice', 'assistant', event.name),
                    -- A Strands agent's answer is plain text, whatever it looks like.
                    'is_encoded': event.is_encoded and not (span_role = 'agent' and event.name = 'choice'),
                    'is_bare': false,
                    'message': event.message
                })
            when places is not null
                then list_transform(message_list(document, found), lambda message: {
                    'speaker': speaker, 'is_encoded': false, 'is_bare': true, 'message': message::varchar
                })
            when is_cut then [{ 'speaker': speaker, 'is_encoded': false, 'is_bare': false, 'message': '{"type":"cut"}' }]
            when document is not null
                then [{ 'speaker': speaker, 'is_encoded': false, 'is_bare': true, 'message': to_json(document)::varchar }]
            else []
        end as items
    from searched
),

each_message as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        generate_subscripts(items, 1) - 1 as message_index,
        unnest(items, recursive := true)
    from listed
),

-- LangChain, Chat Completions and Gemini put the message inside another object.
unwrapped as (
    select
        * exclude (message),
        case
            when starts_with(message, '"') then json_object('role', speaker, 'content', message::json)::varchar
            when starts_with(message, '[') then json_object('role', message -> 0, 'content', message -> 1)::varchar
            else message
        end as outer_message,
        json_extract(outer_message, [
            '$.message.kwargs', '$.message.data', '$.message', '$.kwargs', '$.data',
            '$.message.id[#-1]', '$.id[#-1]', '$.message.type', '$.type', '$.content.role'
        ]) as wrappers
    from each_message
),

read as (
    select
        * exclude (wrappers, outer_message),
        coalesce(
            list_filter(wrappers[:5], lambda wrapper: starts_with(wrapper, '{'))[1],
            if(wrappers[10] is not null, outer_message -> 'content', outer_message::json)
        ) as message,
        from_json(message, '{
            "role": "varchar", "content": "json", "message": "json", "parts": ["json"], "blocks": ["json"],
            "tool_calls": ["json"], "tool_call_id": "varchar", "id": "varchar", "name": "varchar", "status": "varchar",
            "additional_kwargs": {"tool_calls": ["json"], "tool_call_id": "varchar"},
            "usage_metadata": {"input_tokens": "bigint", "output_tokens": "bigint"}
        }') as m,
        json_text(first_found(wrappers[6:9])) as class_name
    from unwrapped
),

with_content as (
    select
        *,
        coalesce(message_role(m.role), message_role(class_name)) as own_role,
        coalesce(own_role, speaker) as role,
        nullif(coalesce(m.content, m.message)::varchar, 'null') as given,
        case
            when is_encoded and regexp_matches(given, '^"\[(\]"$|\s*\{\s*\\"\w+\\"\s*:)') and json_valid(given ->> '$')
                then given ->> '$'
            else given
        end as content
    from read
),

split as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        message_index,
        role,
        m.usage_metadata as usage,
        case
            -- An object with no role is an item of the Responses API, a part, or no message at all.
            when own_role is null and is_bare and m.parts is null then [message]
            when len(m.parts) > 0 then m.parts
            when role = 'tool' and not regexp_matches(coalesce(content, ''), '"(toolResult|tool[_-]result)"')
                then [json_object(
                    'type', 'tool_result',
                    'id', coalesce(m.tool_call_id, m.additional_kwargs.tool_call_id, m.id),
                    'name', m.name,
                    'content', coalesce(content::json, to_json(m.blocks)),
                    'is_error', m.status = 'error'
                )]
            when m.blocks is not null then m.blocks
            when starts_with(content, '[') then from_json(content, '["json"]')
            when content is not null then [content::json]
            when message ->> 'type' = 'cut' then [message]
            else []
        end as content_parts,
        -- Some shapes repeat in `tool_calls` the calls that the content holds.
        case
            when regexp_matches(content_parts::varchar, '"(toolUse|tool_use|tool_call)"') then content_parts
            else content_parts || coalesce(m.tool_calls, m.additional_kwargs.tool_calls, [])
        end as parts
    from with_content
),

each_part as (
    select
        * exclude (content_parts, parts),
        unnest(range(greatest(len(parts), 1))) as part_index,
        unnest(parts) as part
    from split
)

select
    * exclude (part, decoded),
    unnest(decoded)
from (
    select
        * exclude (p),
        decode_part(part, p) as decoded
    from (select *, part_fields(part) as p from each_part)
);
