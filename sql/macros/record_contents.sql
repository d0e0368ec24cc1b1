-- One row per record of a span: its content, still encoded, from wherever in the record it sits.
-- `records` has session_id, trace_id, span_key, record_id, role, layer, time_ns, is_indexed, record, and what
-- to read: reads_input, reads_tools and tail (see `ends_of`).
create macro record_contents(records) as table
with parsed as (
    select
        *,
        from_json(record, '{
            "eventName": "varchar", "droppedAttributesCount": "uinteger", "scope": {"name": "varchar"},
            "body": {
                "input": {"messages": [{"role": "varchar", "content": "json"}]},
                "output": {"messages": [{"role": "varchar", "content": "json"}]}
            },
            "events": [{"name": "varchar", "attributes": {
                "gen_ai.input.messages": "varchar", "gen_ai.output.messages": "varchar",
                "gen_ai.system_instructions": "varchar", "exception.message": "varchar",
                "gen_ai.prompt": "varchar", "gen_ai.completion": "varchar",
                "content": "varchar", "message": "varchar", "id": "varchar"
            }}],
            "attributes": {
                "event.name": "varchar", "input.mime_type": "varchar", "output.mime_type": "varchar",
                "agentcore.invocation.user_prompt": "varchar", "agentcore.invocation.agent_response": "varchar",
                "gen_ai.input.messages": "varchar", "gen_ai.output.messages": "varchar",
                "input.value": "varchar", "output.value": "varchar",
                "gen_ai.task.input": "varchar", "gen_ai.task.output": "varchar",
                "traceloop.entity.input": "varchar", "traceloop.entity.output": "varchar",
                "gen_ai.prompt": "varchar", "gen_ai.completion": "varchar",
                "gen_ai.agent.human_input": "varchar", "gen_ai.agent.actual_output": "varchar",
                "gcp.vertex.agent.llm_request": "varchar", "gcp.vertex.agent.llm_response": "varchar",
                "ai.prompt.messages": "varchar", "ai.prompt": "varchar", "ai.response.text": "varchar",
                "ai.response.object": "varchar", "ai.response.toolCalls": "varchar", "final_result": "varchar",
                "gen_ai.system_instructions": "varchar", "system_prompt": "varchar",
                "gen_ai.tool.call.arguments": "varchar", "gen_ai.tool.call.result": "varchar",
                "gcp.vertex.agent.tool_call_args": "varchar", "gcp.vertex.agent.tool_response": "varchar",
                "ai.toolCall.args": "varchar", "ai.toolCall.result": "varchar",
                "tool.arguments": "varchar", "tool_arguments": "varchar", "tool_response": "varchar",
                "gen_ai.tool.call.id": "varchar", "tool.id": "varchar", "ai.toolCall.id": "varchar",
                "gen_ai.tool.description": "varchar", "tool.description": "varchar",
                "gen_ai.tool.json_schema": "varchar", "tool.parameters": "varchar",
                "gen_ai.tool.definitions": "varchar", "ai.prompt.tools": "varchar", "gen_ai.agent.tools": "varchar",
                "smolagents.tools_names": "varchar", "open_ai.agent.tools": "varchar"
            }
        }') as r
    from query_table(records)
),

-- Inside a `case`, a column is far cheaper to reach than a field of a wide struct.
located as (
    select
        * exclude (r, record),
        unnest(r.attributes),
        r.events,
        r.scope.name as scope,
        r.droppedattributescount > 0 as has_dropped,
        -- In an event record a moved attribute is text, and a moved span event is an object.
        r.body.input.messages as moved_input,
        r.body.output.messages as moved_output,
        r.body.input is not null or r.body.output is not null as is_moved,
        regexp_extract(
            coalesce(nullif(r.eventname, ''), r.attributes."event.name"), '^gen_ai\.(\w+\.message|choice)$', 1
        ) as log_name,
        if(log_name <> '', record ->> 'body', null) as log_body,
        -- Indexed attributes have no fixed names. Listing a span's keys is slow, so only these spans pay for it.
        -- A condition around a list would copy all its items, so conditions go inside.
        if(is_indexed and not is_moved, record, null) as indexed_record,
        json_keys(indexed_record, 'attributes') as all_keys,
        json_extract_string(indexed_record, '$.attributes.*') as all_values
    from parsed
),

-- Of each indexed attribute: its input message's index, -1 for an output message, or -2 for a tool.
placed as (
    select
        *,
        list_transform(all_keys, lambda key: case
            when key ^@ 'llm.input_messages.' or key ^@ 'gen_ai.prompt.'
                then if(reads_input, coalesce(try_cast(split_part(key, '.', 3) as integer), -3), 0)
            when key ^@ 'llm.output_messages.' or key ^@ 'gen_ai.completion.' then -1
            when key ^@ 'llm.tools.' or key ^@ 'llm.request.functions.' then -2
            else -3
        end) as places,
        list_position(list_transform(
            moved_input, lambda entry: entry.role = 'system' and not starts_with(entry.content, '{')
        ), true) as system_position
    from located
),

-- A step of its own, or the lambda below would work it out again for every attribute.
bounded as (
    select
        *,
        if(list_max(places) - tail > 16, list_max(places) - tail, 0) as first_kept,
        -- At its limit, an SDK drops either the oldest attributes or the newest. In the second case the last message
        -- that is left is an old one, so only the whole request can be believed.
        (has_dropped and list_contains(places, 0) and not list_contains(places, -1)) is true as is_cut_short,
        is_cut_short or case
            when reads_input and "input.mime_type" = 'application/json'
                and indexes_lose_results(scope, all_keys, all_values)
                then json_valid("input.value") is not false
            else false
        end as reads_whole_request
    from placed
),

trimmed as (
    select
        *,
        list_transform(
            places,
            lambda place: place = -1
            or (reads_input and not reads_whole_request and place >= 0 and (place < 2 or place >= first_kept))
        ) as is_kept,
        if(reads_tools, list_transform(places, lambda place: place = -2), null) as is_tool,
        list_where(all_keys, is_tool) as tool_keys,
        list_where(all_values, is_tool) as tool_values
    from bounded
),

sided as (
    select
        *,
        list_where(all_keys, is_kept) as indexed_keys,
        list_where(all_values, is_kept) as indexed_values,
        list_max(places) >= 0 and not (reads_whole_request and a."input.mime_type" is not null) as has_indexed_input,
        list_contains(places, -1) as has_indexed_output,
        case when reads_input or reads_tools then coalesce(
            case
                when role = 'tool'
                    then coalesce(
                        a."gen_ai.tool.call.arguments", a."gcp.vertex.agent.tool_call_args", a."ai.toolCall.args",
                        a."tool.arguments", a.tool_arguments,
                        first_where(events, list_transform(events, lambda event: event.name = 'gen_ai.tool.message'))
                        .attributes.content,
                        if(moved_input[1].role = 'tool', moved_input[1].content ->> 'content', null)
                    )
            end,
            a."agentcore.invocation.user_prompt",
            a."gen_ai.input.messages",
            list_any_value(list_transform(
                events,
                lambda event: coalesce(event.attributes."gen_ai.input.messages", event.attributes."gen_ai.prompt")
            )),
            a."input.value",
            a."gen_ai.task.input",
            a."traceloop.entity.input",
            nullif(a."gcp.vertex.agent.llm_request", '{}'),
            a."ai.prompt.messages",
            a."ai.prompt",
            a."gen_ai.prompt",
            a."gen_ai.agent.human_input",
            moved_document(moved_input, role)
        ) end as input_text,
        case when has_indexed_output is not true then coalesce(
            case
                when role = 'tool'
                    then coalesce(
                        a."gen_ai.tool.call.result", a."gcp.vertex.agent.tool_response", a."ai.toolCall.result",
                        a.tool_response,
                        first_where(events, list_transform(events, lambda event: event.name = 'gen_ai.choice'))
                        .attributes.message,
                        if(starts_with(moved_output[1].content, '{'), moved_output[1].content ->> 'message', null)
                    )
            end,
            a."agentcore.invocation.agent_response",
            a."gen_ai.output.messages",
            list_any_value(list_transform(
                events,
                lambda event: coalesce(event.attributes."gen_ai.output.messages", event.attributes."gen_ai.completion")
            )),
            a."output.value",
            a."gen_ai.task.output",
            a."traceloop.entity.output",
            nullif(a."gcp.vertex.agent.llm_response", '{}'),
            a."gen_ai.completion",
            a."gen_ai.agent.actual_output",
            case
                when coalesce(a."ai.response.text", a."ai.response.object", a.final_result) <> ''
                    or a."ai.response.toolCalls" is not null
                    then json_object(
                        'role', 'assistant',
                        'content', coalesce(a."ai.response.text", a."ai.response.object", a.final_result),
                        'tool_calls', try(json(a."ai.response.toolCalls"))
                    )::varchar
            end,
            moved_document(moved_output, role)
        ) end as output_text
    from trimmed as a
)

select
    session_id,
    trace_id,
    span_key,
    record_id,
    role,
    reads_input,
    tail,
    -- An attribute comes before what was moved out of the same span, and both before a nested span's.
    2 * layer + is_moved::integer as rank,
    case
        when has_indexed_input or not reads_input then null
        -- Beside indexed messages, a list of texts is their Python reprs. Only Haystack's can be read.
        when is_indexed and (a."input.value" ^@ '{"messages": ["' or moved_input[1].content ^@ '"{\"messages\": [\"')
            and not input_text ^@ '{"messages": ["ChatMessage(_role=' then null
        else input_text
    end as input_text,
    output_text,
    case when reads_input and role <> 'tool' then coalesce(
        a."gen_ai.system_instructions",
        list_any_value(list_transform(events, lambda event: event.attributes."gen_ai.system_instructions")),
        a.system_prompt,
        json_text(moved_input[system_position].content)
    ) end as system_text,
    a."agentcore.invocation.user_prompt" is not null or a."input.mime_type" = 'text/plain' as is_plain_input,
    a."agentcore.invocation.agent_response" is not null or a."output.mime_type" = 'text/plain' as is_plain_output,
    a."input.mime_type" is not null as has_input_value,
    a."output.mime_type" is not null as has_output_value,
    list_filter(moved_input, lambda entry: is_indexed and reads_input) as input_entries,
    list_filter(moved_output, lambda entry: is_indexed) as output_entries,
    case
        when is_indexed and reads_input and regexp_matches(a.input_text, '"(is_error": ?true|status": ?"error")')
            then result_marks(a.input_text)
    end as marks,
    indexed_keys,
    indexed_values,
    first_kept > 0 as is_trimmed,
    has_indexed_input,
    has_indexed_output,
    case
        when role = 'tool' then null
        when log_body is not null
            then [message_event(
                time_ns, split_part(log_name, '.', 1), false,
                if(is_json_container(log_body), log_body, json_object('content', log_body)::varchar)
            )]
        -- An event record keeps only the last assistant message of the history, and not where it stood.
        when starts_with(moved_input[-1].content, '{') or true in list_transform(
            moved_output, lambda entry: starts_with(entry.content, '{')
        )
            then list_transform(
                list_filter(
                    list_concat(if(reads_input, moved_input, null), moved_output),
                    lambda entry: starts_with(entry.content, '{')
                    and (entry.role <> 'assistant' or json_exists(entry.content, 'message'))
                ),
                lambda entry: message_event(time_ns, replace(entry.role, 'assistant', 'choice'), true, entry.content)
            )
        when len(events) > 0
            then list_transform(
                list_filter(
                    ends_of(events, tail + 2),
                    lambda event: event.name = 'gen_ai.choice' or (reads_input and event.name like 'gen_ai.%.message')
                ),
                lambda event: message_event(time_ns, split_part(event.name, '.', 2), true, json_object(
                    'content', coalesce(event.attributes.content, event.attributes.message), 'id', event.attributes.id
                ))
            )
    end as message_events,
    case when reads_tools then coalesce(
        indexed_tools(tool_keys, tool_values),
        a."gen_ai.tool.definitions", a."ai.prompt.tools", a."gen_ai.agent.tools", a."smolagents.tools_names",
        a."open_ai.agent.tools",
        case
            when role = 'model' and input_text ^@ '{' and contains(input_text, '"tools"')
                then first_found(try(
                    json_extract(input_text, ['$.tools', '$.config.tools', '$.kwargs.tools'])
                ))::varchar
        end
    ) end as tools_text,
    coalesce(a."gen_ai.tool.call.id", a."tool.id", a."ai.toolCall.id") as call_id,
    coalesce(a."gen_ai.tool.description", a."tool.description") as tool_description,
    coalesce(a."gen_ai.tool.json_schema", a."tool.parameters") as tool_parameters,
    list_any_value(list_transform(events, lambda event: event.attributes."exception.message")) as exception
from sided as a;
