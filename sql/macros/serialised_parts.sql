-- One row per part of a message that was recorded as JSON or as plain text. See `message_parts` for the columns.
create macro serialised_parts(by_record) as table
-- A macro's argument is evaluated wherever the macro names it, so each costly value is made a column first.
with offered as not materialized (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        role as span_role,
        if(role = 'model' and not is_input, null, tail) as tail,
        rank,
        record_id,
        if(is_input, input_text, output_text) as document,
        if(is_input, is_plain_input, is_plain_output) as is_plain,
        if(is_input, system_text, null) as system_text,
        if(is_input, has_indexed_input, has_indexed_output) as has_indexed
    from query_table(by_record)
    cross join (values ('input', true), ('output', false)) as sides (direction, is_input)
    where role <> 'tool' and (reads_input or not is_input)
),

-- Of a span's records, the first that has a document is read. It joins afterwards, since grouping would copy it.
chosen as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        span_role,
        tail,
        arg_min(if(document is null, null, record_id), rank) as record_id,
        arg_min(is_plain, rank) is true as is_plain,
        arg_min(system_text, rank) as system_text
    from offered
    group by session_id, trace_id, span_key, direction, span_role, tail
    having bool_or(has_indexed) is not true
),

documents as (
    select
        chosen.* exclude (record_id),
        offered.document
    from (select * from offered where document is not null) as offered
    right join chosen using (session_id, trace_id, span_key, record_id, direction)
),

opened as (
    select
        *,
        case
            when is_plain and span_role <> 'model' then null
            when document ^@ '{' or document ^@ '[' then try(message_places(document))::varchar[]
        end as places
    from documents
),

searched as (
    select
        * exclude (places),
        places is not null as is_json,
        coalesce(
            first_where(places, list_transform(
                places, -- noqa: PRS
                lambda place, position: position <= len(places) - 3 and (place ^@ '[' or place ^@ '{')
            )),
            document
        ) as found,
        coalesce(system_text, first_found(places[-3:])) as system_prompt
    from opened
),

itemised as (
    select
        *,
        case
            when is_json then message_list(found)
            when document is null then null
            when span_role = 'model' and document ^@ '"Response(\n' and json_valid(document)
                then [dspy_message(document ->> '$')]
            -- Structure that does not parse was cut; it is not what anyone said.
            when not is_plain and (document ^@ '[{"' or document ^@ '{"') then ['{"type":"cut"}']
            else [to_json(document)::varchar]
        end as all_items
    from searched
),

-- A span's own events are whole, and come first. Log records come one to a message, and are put together.
-- Not materialised, or a filter on the session could not be pushed through it.
events as not materialized (
    select
        session_id,
        trace_id,
        span_key,
        if(event.name = 'choice', 'output', 'input') as direction,
        if(event.name = 'choice', 'assistant', event.name) as speaker,
        event.is_encoded as is_on_span,
        -- A Strands agent's answer is plain text, whatever it looks like.
        event.is_encoded and not (role = 'agent' and event.name = 'choice') as is_encoded,
        event.message,
        row_number() over (
            partition by session_id, trace_id, span_key order by event.time_ns, position, event.message
        ) as position
    from (
        select distinct
            session_id,
            trace_id,
            span_key,
            role,
            rank,
            generate_subscripts(message_events, 1) as position,
            unnest(message_events) as event
        from query_table(by_record)
    ) as each_event
    qualify dense_rank() over (partition by session_id, trace_id, span_key order by not event.is_encoded, rank) = 1
),

sides as (
    select
        itemised.*,
        evented.opens_with_system,
        evented.span_key is not null and (evented.is_on_span or not itemised.is_json) as uses_events
    from itemised
    left join (
        select
            session_id,
            trace_id,
            span_key,
            direction,
            bool_or(is_on_span) as is_on_span,
            bool_or(speaker = 'system') as opens_with_system
        from events
        group by session_id, trace_id, span_key, direction
    ) as evented using (session_id, trace_id, span_key, direction)
),

listed as materialized (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        if(direction = 'input', 'user', 'assistant') as speaker,
        uses_events,
        case
            when system_prompt is null or (uses_events and opens_with_system) then null
            when (system_text is null or starts_with(system_text, '[')) and json_valid(system_prompt)
                then '{"content":' || system_prompt || '}'
            else json_object('content', system_prompt)::varchar
        end as system_message,
        if(uses_events, null, ends_of(all_items, tail)) as items
    from sides
),

each_message as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        generate_subscripts(items, 1) as message_index,
        speaker,
        false as is_encoded,
        true as is_bare,
        unnest(items) as message
    from listed
    union all
    select
        session_id,
        trace_id,
        span_key,
        direction,
        0 as message_index,
        'system' as speaker,
        false as is_encoded,
        false as is_bare,
        system_message as message
    from listed
    where system_message is not null
    union all
    select
        session_id,
        trace_id,
        span_key,
        direction,
        events.position as message_index,
        events.speaker,
        events.is_encoded,
        false as is_bare,
        events.message
    from events
    inner join listed using (session_id, trace_id, span_key, direction)
    where listed.uses_events
),

-- LangChain, Chat Completions and Gemini put the message inside another object.
unwrapped as (
    select
        * exclude (message),
        case
            when message ^@ '"ChatMessage(_role=' then haystack_message(message ->> '$')
            when starts_with(message, '"') then '{"role":"' || speaker || '","content":' || message || '}'
            when starts_with(message, '[') then json_object('role', message -> 0, 'content', message -> 1)::varchar
            else message
        end as outer_message,
        case when not starts_with(outer_message, '{"role"') then json_extract(outer_message, [
            '$.message.kwargs', '$.message.data', '$.message', '$.kwargs', '$.data',
            '$.message.id[#-1]', '$.id[#-1]', '$.message.type', '$.type', '$.content.parts'
        ])::varchar[] end as wrappers
    from each_message
),

read as (
    select
        * exclude (wrappers, outer_message),
        coalesce(
            first_where(wrappers, list_transform(wrappers[:5], lambda wrapper: starts_with(wrapper, '{'))),
            if(wrappers[10] is not null, (outer_message -> 'content')::varchar, outer_message)
        ) as message,
        from_json(message, '{
            "role": "varchar", "content": "json", "message": "json", "parts": ["json"], "blocks": ["json"],
            "tool_calls": ["json"], "tool_call_id": "varchar", "id": "varchar", "name": "varchar", "status": "varchar",
            "additional_kwargs": {"tool_calls": ["json"], "tool_call_id": "varchar"},
            "usage_metadata": {
                "input_tokens": "bigint", "output_tokens": "bigint",
                "input_token_details": {"cache_read": "bigint", "cache_creation": "bigint"}
            }
        }') as m,
        trim(first_found(wrappers[6:9]), '"') as class_name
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
            when own_role is null and is_bare and m.parts is null and m.blocks is null
                and class_name is distinct from 'message' then [message]
            -- LiteLLM writes a result as a text part.
            when len(m.parts) = 1 and role = 'tool' and m.tool_call_id is not null and (m.parts[1] ->> 'type') = 'text'
                then [json_object(
                    'type', 'tool_result', 'id', m.tool_call_id, 'content', m.parts[1] -> 'content'
                )::varchar]
            when len(m.parts) > 0 then m.parts::varchar[]
            when role = 'tool' and not regexp_matches(coalesce(content, ''), '"(toolResult|tool[_-]result)"')
                then [json_object(
                    'type', 'tool_result',
                    'id', coalesce(m.tool_call_id, m.additional_kwargs.tool_call_id, m.id),
                    'name', m.name,
                    'content', coalesce(content::json, to_json(m.blocks)),
                    'is_error', m.status = 'error'
                )::varchar]
            when m.blocks is not null then m.blocks::varchar[]
            when starts_with(content, '[') then from_json(content, '["json"]')::varchar[]
            when content is not null then [content]
            else []
        end as content_parts,
        coalesce(m.tool_calls, m.additional_kwargs.tool_calls)::varchar[] as call_parts
    from with_content
),

-- Some shapes repeat in `tool_calls` the calls that the content holds.
gathered as (
    select
        * exclude (content_parts, call_parts),
        case
            when coalesce(len(call_parts), 0) = 0 then content_parts
            when regexp_matches(array_to_string(content_parts, ''), '"(toolUse|tool_use|tool_call)"') then content_parts
            else content_parts || call_parts
        end as parts
    from split
),

each_part as (
    select
        * exclude (parts),
        unnest(range(greatest(len(parts), 1))) as part_index,
        unnest(parts) as part
    from gathered
)

select * from decoded_parts('each_part');
