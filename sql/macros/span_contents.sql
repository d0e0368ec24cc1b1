-- One row per span: its content, still encoded, from wherever it sits. That can be the span's attributes or events,
-- its event record, its log records, or a nested span of the same request (a higher `layer`).
-- `records` has session_id, trace_id, span_key, role, layer, time_ns and record.
create macro span_contents(records) as table
with parsed as (
    select
        session_id,
        trace_id,
        span_key,
        role,
        layer,
        time_ns,
        from_json(record, '{
            "eventName": "varchar",
            "body": "varchar",
            "events": [{"name": "varchar", "attributes": {
                "gen_ai.input.messages": "varchar", "gen_ai.output.messages": "varchar",
                "gen_ai.system_instructions": "varchar", "exception.message": "varchar",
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
        }') as r,
        -- Indexed attributes have no fixed names. Listing a span's keys is slow, so only these spans pay for it.
        case
            when role = 'model' and regexp_matches(record, '"(llm\.\w+_messages|gen_ai\.(prompt|completion))\.\d')
                then map_entries(from_json(record, '{"attributes": "map(varchar, varchar)"}').attributes)
        end as all_attributes
    from query_table(records)
),

located as (
    select
        * exclude (r),
        r.attributes as a,
        r.events,
        coalesce(nullif(r.eventname, ''), r.attributes."event.name") as event_name,
        r.body,
        case
            when not starts_with(coalesce(event_name, ''), 'gen_ai.') and r.body is not null
                then try(from_json(r.body, '{
                    "input": {"messages": [{"role": "varchar", "content": "json"}]},
                    "output": {"messages": [{"role": "varchar", "content": "json"}]}
                }'))
        end as moved
    from parsed
),

-- In an event record a moved attribute is text, and a moved span event is an object.
gathered as (
    select
        * exclude (moved, events, body),
        list_transform(
            list_filter(moved.input.messages, lambda entry: entry.role <> 'system' and not starts_with(entry.content, '{')),
            lambda entry: json_text(entry.content)
        ) as input_entries,
        list_transform(
            list_filter(moved.output.messages, lambda entry: not starts_with(entry.content, '{')),
            lambda entry: json_text(entry.content)
        ) as output_entries,
        json_text(list_filter(
            moved.input.messages, lambda entry: entry.role = 'system' and not starts_with(entry.content, '{')
        )[1].content) as system_entry,
        list_transform(events, lambda event: event.attributes) as event_attributes,
        case
            when regexp_matches(event_name, '^gen_ai\.(\w+\.message|choice)$')
                then [{ 'time_ns': time_ns, 'position': 0, 'name': split_part(event_name, '.', 2), 'is_encoded': false,
                        'message': if(is_json_container(body), body, json_object('content', body)::varchar) }]
            when moved is not null
                then list_transform(
                    list_filter(
                        list_concat(moved.input.messages, moved.output.messages),
                        lambda entry: starts_with(entry.content, '{')
                    ),
                    lambda entry, position: {
                        'time_ns': time_ns, 'position': position,
                        'name': if(json_exists(entry.content, 'message'), 'choice', entry.role),
                        'is_encoded': true, 'message': entry.content::varchar
                    }
                )
            else list_transform(
                list_filter(events, lambda event: event.name = 'gen_ai.choice' or event.name like 'gen_ai.%.message'),
                lambda event, position: {
                    'time_ns': time_ns, 'position': position, 'name': split_part(event.name, '.', 2),
                    'is_encoded': true,
                    'message': json_object(
                        'content', coalesce(event.attributes.content, event.attributes.message),
                        'id', event.attributes.id
                    )::varchar
                }
            )
        end as message_events,
        moved is not null as is_moved
    from located
),

chosen as (
    select
        session_id,
        trace_id,
        span_key,
        role,
        layer,
        coalesce(
            case
                when role = 'tool'
                    then coalesce(
                        a."gen_ai.tool.call.arguments", a."gcp.vertex.agent.tool_call_args", a."ai.toolCall.args",
                        a."tool.arguments", a.tool_arguments
                    )
            end,
            a."agentcore.invocation.user_prompt",
            a."gen_ai.input.messages",
            list_any_value(list_transform(event_attributes, lambda event: event."gen_ai.input.messages")),
            list_filter(input_entries, lambda entry: starts_with(entry, '[{') and contains(entry, '"parts"'))[1],
            a."input.value",
            a."gen_ai.task.input",
            a."traceloop.entity.input",
            nullif(a."gcp.vertex.agent.llm_request", '{}'),
            a."ai.prompt.messages",
            a."ai.prompt",
            a."gen_ai.prompt",
            input_entries[1]
        ) as input_text,
        coalesce(
            case
                when role = 'tool'
                    then coalesce(
                        a."gen_ai.tool.call.result", a."gcp.vertex.agent.tool_response", a."ai.toolCall.result",
                        a.tool_response
                    )
            end,
            a."agentcore.invocation.agent_response",
            a."gen_ai.output.messages",
            list_any_value(list_transform(event_attributes, lambda event: event."gen_ai.output.messages")),
            list_filter(output_entries, lambda entry: starts_with(entry, '[{') and contains(entry, '"parts"'))[1],
            a."output.value",
            a."gen_ai.task.output",
            a."traceloop.entity.output",
            nullif(a."gcp.vertex.agent.llm_response", '{}'),
            a."gen_ai.completion",
            case
                when coalesce(a."ai.response.text", a."ai.response.object", a."ai.response.toolCalls", a.final_result) <> ''
                    or a."ai.response.toolCalls" is not null
                    then json_object(
                        'role', 'assistant',
                        'content', coalesce(a."ai.response.text", a."ai.response.object", a.final_result),
                        'tool_calls', try(json(a."ai.response.toolCalls"))
                    )::varchar
            end,
            output_entries[1]
        ) as output_text,
        coalesce(
            a."gen_ai.system_instructions",
            list_any_value(list_transform(event_attributes, lambda event: event."gen_ai.system_instructions")),
            a.system_prompt,
            system_entry
        ) as system_text,
        if(a."agentcore.invocation.user_prompt" is null, a."input.mime_type", 'text/plain') as input_type,
        if(a."agentcore.invocation.agent_response" is null, a."output.mime_type", 'text/plain') as output_type,
        if(role = 'model', input_entries, null) as input_entries,
        if(role = 'model', output_entries, null) as output_entries,
        -- An event record keeps only the last assistant message of the history, and not where it stood.
        list_filter(
            message_events,
            lambda event: not (is_moved and event.name = 'assistant')
        ) as message_events,
        list_filter(
            all_attributes,
            lambda attribute: attribute.key ^@ 'llm.output_messages.' or attribute.key ^@ 'gen_ai.completion.'
            or attribute.key ^@ 'llm.input_messages.' or attribute.key ^@ 'gen_ai.prompt.'
        ) as indexed_attributes,
        coalesce(len(list_filter(
            indexed_attributes, lambda attribute: attribute.key ^@ 'llm.i' or attribute.key ^@ 'gen_ai.p'
        )), 0) as indexed_input_count,
        indexed_input_count > 0 as has_indexed_input,
        coalesce(len(indexed_attributes), 0) > indexed_input_count as has_indexed_output,
        coalesce(
            indexed_tools(list_filter(
                all_attributes,
                lambda attribute: attribute.key ^@ 'llm.tools.' or attribute.key ^@ 'llm.request.functions.'
            )),
            a."gen_ai.tool.definitions", a."ai.prompt.tools", a."gen_ai.agent.tools", a."smolagents.tools_names",
            a."open_ai.agent.tools",
            case
                when role = 'model' and contains(input_text, '"tools"') and is_json_container(input_text)
                    then first_found(json_extract(input_text, ['$.tools', '$.config.tools', '$.kwargs.tools']))::varchar
            end
        ) as tools_text,
        coalesce(a."gen_ai.tool.call.id", a."tool.id", a."ai.toolCall.id") as call_id,
        coalesce(a."gen_ai.tool.description", a."tool.description") as tool_description,
        coalesce(a."gen_ai.tool.json_schema", a."tool.parameters") as tool_parameters,
        list_any_value(list_transform(event_attributes, lambda event: event."exception.message")) as exception
    from gathered
)

select
    session_id,
    trace_id,
    span_key,
    role,
    arg_min(input_text, layer) as input_text,
    arg_min(output_text, layer) as output_text,
    arg_min(system_text, layer) as system_text,
    arg_min(input_type, layer) as input_type,
    arg_min(output_type, layer) as output_type,
    arg_min(input_entries, layer) filter (len(input_entries) > 0) as input_entries,
    arg_min(output_entries, layer) filter (len(output_entries) > 0) as output_entries,
    arg_min(indexed_attributes, layer) filter (len(indexed_attributes) > 0) as indexed_attributes,
    bool_or(has_indexed_input) as has_indexed_input,
    bool_or(has_indexed_output) as has_indexed_output,
    -- A span's own events are whole. Log records come one to a message, so those are put together.
    coalesce(
        arg_min(message_events, layer) filter (message_events[1].is_encoded),
        list_sort(list_distinct(list(message_events[1]) filter (not message_events[1].is_encoded)))
    ) as message_events,
    arg_max(tools_text, strlen(tools_text)) as tools_text,
    arg_min(call_id, layer) as call_id,
    arg_min(tool_description, layer) as tool_description,
    arg_min(tool_parameters, layer) as tool_parameters,
    arg_min(exception, layer) as exception
from chosen
group by session_id, trace_id, span_key, role;
