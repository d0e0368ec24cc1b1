-- Each `part` of a message, of any shape, as text, a call or a result.
-- Reasoning, images and unknown parts have no kind.
create macro decoded_parts(parts) as table
with parsed as (
    select
        *,
        from_json(part, '{
            "type": "varchar", "block_type": "varchar", "text": "varchar", "content": "json", "thought": "boolean",
            "refusal": "varchar",
            "id": "varchar", "call_id": "varchar", "toolCallId": "varchar", "toolUseId": "varchar",
            "tool_use_id": "varchar", "tool_call_id": "varchar",
            "name": "varchar", "toolName": "varchar", "tool_name": "varchar",
            "arguments": "varchar", "input": "varchar", "args": "varchar", "tool_kwargs": "varchar",
            "response": "json", "result": "json", "output": "json", "is_error": "boolean", "status": "varchar",
            "function": {"name": "varchar", "arguments": "varchar"},
            "toolUse": {"toolUseId": "varchar", "name": "varchar", "input": "varchar"},
            "toolResult": {"toolUseId": "varchar", "status": "varchar", "content": "json"},
            "function_call": {"id": "varchar", "name": "varchar", "args": "varchar"},
            "functionCall": {"id": "varchar", "name": "varchar", "args": "varchar"},
            "functionResponse": {"id": "varchar", "name": "varchar", "response": "json"},
            "function_response": {"id": "varchar", "name": "varchar", "response": "json"}
        }') as fields
    from query_table(parts)
),

-- Inside a `case`, a column is far cheaper to reach than a field of a wide struct.
spread as (
    select
        * exclude (fields),
        unnest(fields)
    from parsed
),

decoded as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        message_index,
        role,
        usage,
        part_index,
        case
            when starts_with(part, '"') then message_part('text', part ->> '$')
            -- Bedrock Converse
            when p.tooluse is not null then message_part('call', p.tooluse.input, p.tooluse.tooluseid, p.tooluse.name)
            when p.toolresult is not null
                then message_part(
                    'result', p.toolresult.content, p.toolresult.tooluseid, null, p.toolresult.status = 'error'
                )
            -- Gemini, as Python and as the other languages spell it
            when p.function_call is not null
                then message_part('call', p.function_call.args, p.function_call.id, p.function_call.name)
            when p.function_response is not null
                then message_part(
                    'result', p.function_response.response, p.function_response.id, p.function_response.name
                )
            when p.functioncall is not null
                then message_part('call', p.functioncall.args, p.functioncall.id, p.functioncall.name)
            when p.functionresponse is not null
                then message_part('result', p.functionresponse.response, p.functionresponse.id, p.functionresponse.name)
            -- Chat Completions
            when p.function is not null then message_part('call', p.function.arguments, p.id, p.function.name)
            -- OTel, Anthropic, Responses, Vercel, LangChain and LlamaIndex name the type.
            when
                p.type
                in ('tool_call_response', 'tool_result', 'tool-result', 'function_call_output', 'toolResultBlock')
                then message_part(
                    'result',
                    coalesce(p.response, p.result, p.output, p.content),
                    coalesce(p.call_id, p.toolcallid, p.tooluseid, p.tool_use_id, p.id),
                    coalesce(p.name, p.toolname),
                    p.is_error or p.status = 'error'
                )
            when
                coalesce(p.type, p.block_type)
                in ('tool_call', 'tool_use', 'tool-call', 'function_call', 'toolUse', 'toolUseBlock')
                or p.toolname is not null or (p.name is not null and p.args is not null)
                then message_part(
                    'call',
                    coalesce(p.arguments, p.input, p.args, p.tool_kwargs),
                    coalesce(p.call_id, p.toolcallid, p.tooluseid, p.tool_call_id, p.id),
                    coalesce(p.name, p.toolname, p.tool_name)
                )
            when p.type = 'cut' then message_part('cut', null)
            when p.thought then message_part(null, null)
            when coalesce(p.type, p.block_type) in ('text', 'input_text', 'output_text', 'textBlock', 'refusal')
                then message_part('text', coalesce(p.text, json_text(p.content), p.refusal))
            -- Converse and Gemini text has no type. An object with more in it than text is someone's own JSON.
            when p.text is not null and coalesce(p.type, p.block_type) is null
                and (
                    len(json_keys(part)) = 1
                    or list_has_any(json_keys(part), ['thought', 'thought_signature', 'thoughtSignature'])
                )
                then message_part('text', p.text)
            else message_part(null, null)
        end as meaning
    from spread as p
)

select
    * exclude (meaning),
    unnest(meaning)
from decoded;
