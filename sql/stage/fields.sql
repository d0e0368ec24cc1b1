-- fields: one row per entry of a chunk, with what is needed to place and classify it. Content stays in the record.
-- `guarded` is `try` for a chunk that holds broken JSON, and otherwise nothing.
with parsed as (
    select
        file_id,
        position,
        part,
        record_id,
        bytes,
        digest,
        guarded(from_json(record, '{
            "traceId": "varchar", "spanId": "varchar", "parentSpanId": "varchar", "name": "varchar",
            "startTimeUnixNano": "bigint", "endTimeUnixNano": "bigint", "durationNano": "bigint",
            "timeUnixNano": "bigint", "observedTimeUnixNano": "bigint", "eventName": "varchar",
            "droppedAttributesCount": "uinteger", "droppedEventsCount": "uinteger", "service.name": "varchar",
            "scope": {"name": "varchar"},
            "status": {"code": "varchar", "message": "varchar"},
            "resource": {"attributes": {"service.name": "varchar", "aws.log.group.names": "varchar"}},
            "body": {"input": {"present": "boolean"}, "output": {"present": "boolean"}},
            "resource_arn": "varchar", "schemaType": "varchar",
            "attributes": {
                "session.id": "varchar", "gen_ai.conversation.id": "varchar", "event.name": "varchar",
                "gen_ai.operation.name": "varchar", "openinference.span.kind": "varchar",
                "traceloop.span.kind": "varchar", "llm.request.type": "varchar", "ai.operationId": "varchar",
                "mcp.method.name": "varchar", "gcp.vertex.agent.event_id": "varchar", "metadata": "varchar",
                "agentcore.invocation.user_prompt": "varchar", "agentcore.invocation.agent_response": "varchar",
                "gen_ai.tool.name": "varchar", "tool.name": "varchar", "ai.toolCall.name": "varchar",
                "gen_ai.agent.name": "varchar", "agent.name": "varchar", "traceloop.entity.name": "varchar",
                "gen_ai.response.model": "varchar", "gen_ai.request.model": "varchar", "llm.model_name": "varchar",
                "gen_ai.provider.name": "varchar", "gen_ai.system": "varchar", "llm.provider": "varchar",
                "gen_ai.usage.input_tokens": "uinteger", "gen_ai.usage.prompt_tokens": "uinteger",
                "gen_ai.usage.output_tokens": "uinteger", "gen_ai.usage.completion_tokens": "uinteger",
                "llm.token_count.prompt": "uinteger", "llm.token_count.completion": "uinteger",
                "ai.usage.inputTokens": "uinteger", "ai.usage.promptTokens": "uinteger",
                "ai.usage.outputTokens": "uinteger", "ai.usage.completionTokens": "uinteger",
                "gen_ai.usage.total_tokens": "uinteger", "llm.token_count.total": "uinteger",
                "gen_ai.usage.cache_read.input_tokens": "uinteger", "gen_ai.usage.cache_read_input_tokens": "uinteger",
                "llm.token_count.prompt_details.cache_read": "uinteger", "ai.usage.cachedInputTokens": "uinteger",
                "gen_ai.usage.cache_creation.input_tokens": "uinteger",
                "gen_ai.usage.cache_creation_input_tokens": "uinteger",
                "gen_ai.usage.cache_write_input_tokens": "uinteger",
                "llm.token_count.prompt_details.cache_write": "uinteger",
                "ai.usage.inputTokenDetails.cacheWriteTokens": "uinteger",
                "gen_ai.tool.status": "varchar", "tool.status": "varchar", "error.type": "varchar",
                "gen_ai.tool.call.result": "varchar", "output.value": "varchar", "traceloop.entity.output": "varchar",
                "gcp.vertex.agent.tool_response": "varchar", "gen_ai.evaluation.name": "varchar",
                "gen_ai.response.finish_reasons": "varchar", "llm.finish_reason": "varchar",
                "ai.response.finishReason": "varchar",
                "gen_ai.prompt.0.role": "varchar", "gen_ai.completion.0.role": "varchar",
                "gen_ai.completion.0.finish_reason": "varchar", "llm.input_messages.0.message.role": "varchar"
            }
        }')) as r
    from chunk
),

named as (
    select
        *,
        r.attributes as a,
        plausible_ns(r.starttimeunixnano) as span_start_ns,
        hex_id(r.traceid, 32) as trace_id,
        hex_id(r.spanid, 16) as span_id,
        hex_id(r.parentspanid, 16) as parent_span_id,
        coalesce(nullif(r.eventname, ''), r.attributes."event.name") as event_name,
        'gen_ai.evaluation.result' in (r.name, event_name) and r.attributes."gen_ai.evaluation.name" is not null
            as is_result,
        -- A result is filed under the session that it names, whatever trace it was written in.
        coalesce(if(is_result, 'session:' || nullif(r.attributes."session.id", ''), null), trace_id, 'session:')
            as trace_or_session
    from parsed
)

select
    file_id,
    position,
    part,
    record_id,
    bytes,
    digest,
    case
        when r is null then 'broken'
        when is_result then 'result'
        when span_start_ns is not null and trace_id is not null and span_id is not null then 'span'
        when span_start_ns is not null then 'span_without_id'
        when r.schematype = 'ModelInvocationLog' then 'invocation_log'
        when r.resource_arn is not null and r.traceid is null then 'runtime_log'
        when trace_id is null or span_id is null then 'other'
        when r.body.input is not null or r.body.output is not null or event_name = r.scope.name then 'content'
        when starts_with(event_name, 'gen_ai.') then 'event'
        when r.endtimeunixnano is not null then 'span_without_start'
        else 'other'
    end as kind,
    trace_or_session as trace_id,
    span_id,
    parent_span_id,
    -- Building joins on numbers, which is several times faster than on text.
    hash(trace_or_session) as trace_key,
    hash(trace_or_session, span_id) as span_hash,
    if(parent_span_id is null, null, hash(trace_or_session, parent_span_id)) as parent_hash,
    coalesce(event_name, r.name) as name,
    nullif(r.scope.name, '') as scope,
    coalesce(r.resource.attributes."service.name", r."service.name") as service,
    r.resource.attributes."aws.log.group.names" as log_group,
    coalesce(span_start_ns, plausible_ns(r.timeunixnano), plausible_ns(r.observedtimeunixnano), 0) as start_ns,
    greatest(
        coalesce(plausible_ns(r.endtimeunixnano), plausible_ns(start_ns + plausible_ns(r.durationnano))), start_ns
    ) as end_ns,
    case
        when upper(r.status.code) in ('2', 'ERROR', 'STATUS_CODE_ERROR') then 'ERROR'
        when upper(r.status.code) in ('1', 'OK', 'STATUS_CODE_OK') then 'OK'
        else 'UNSET'
    end as status,
    coalesce(nullif(r.status.message, ''), a."error.type") as error,
    lower(coalesce(a."gen_ai.tool.status", a."tool.status")) = 'error' or a."error.type" is not null
    or a."ai.response.finishReason" = 'error' as is_flagged,
    coalesce(
        a."gen_ai.response.finish_reasons", a."llm.finish_reason", a."gen_ai.completion.0.finish_reason", ''
    ) not in ('', '[]', '[""]', 'error', '["error"]') as is_finished,
    (r.droppedattributescount > 0 or r.droppedeventscount > 0) is true as has_dropped,
    -- An SDK that dropped the oldest attributes would have dropped the first message.
    (
        r.droppedattributescount > 0
        and coalesce(a."gen_ai.prompt.0.role", a."llm.input_messages.0.message.role") is not null
    ) is true as lost_newest,
    nullif(a."session.id", '') as session_id,
    nullif(a."gen_ai.conversation.id", '') as conversation_id,
    coalesce(nullif(a."gen_ai.tool.name", ''), a."tool.name", a."ai.toolCall.name") as tool_name,
    coalesce(a."gen_ai.agent.name", a."agent.name") as agent_name,
    a."traceloop.entity.name" as entity_name,
    lower(concat_ws(
        ' ',
        'oi=' || a."openinference.span.kind",
        'op=' || a."gen_ai.operation.name",
        'tl=' || a."traceloop.span.kind",
        'request=' || a."llm.request.type",
        'ai=' || a."ai.operationId",
        if(tool_name is not null, 'tool_name', null),
        if(a."mcp.method.name" is not null, 'mcp', null),
        if(a."gcp.vertex.agent.event_id" is not null or r.scope.name = 'gcp.vertex.agent', 'adk_request', null),
        if(contains(a.metadata, '"langgraph_node"'), 'graph_node', null),
        case
            when coalesce(a."agentcore.invocation.user_prompt", a."agentcore.invocation.agent_response") <> ''
                then 'invocation'
        end
    )) as markers,
    hash(r.scope.name, markers, coalesce(event_name, r.name)) as class_key,
    a."openinference.span.kind" = 'LLM' or coalesce(
        a."gen_ai.prompt.0.role", a."gen_ai.completion.0.role", a."gen_ai.completion.0.finish_reason",
        a."llm.input_messages.0.message.role"
    ) is not null as is_indexed,
    -- Only a hint: without it, a tool's result is also sought in the next model input.
    r.body.output is not null or a."gen_ai.tool.status" is not null or a."gen_ai.tool.call.result" is not null
    or a."output.value" is not null or a."traceloop.entity.output" is not null
    or a."gcp.vertex.agent.tool_response" is not null as has_result,
    case
        when is_model_name(a."gen_ai.response.model") then a."gen_ai.response.model"
        when is_model_name(a."llm.model_name") then a."llm.model_name"
        when is_model_name(a."gen_ai.request.model") then a."gen_ai.request.model"
    end as model,
    coalesce(a."llm.provider", a."gen_ai.provider.name", a."gen_ai.system") as provider,
    coalesce(
        a."gen_ai.usage.input_tokens", a."gen_ai.usage.prompt_tokens", a."llm.token_count.prompt",
        a."ai.usage.inputTokens", a."ai.usage.promptTokens"
    )::bigint as input_tokens,
    coalesce(
        a."gen_ai.usage.output_tokens", a."gen_ai.usage.completion_tokens", a."llm.token_count.completion",
        a."ai.usage.outputTokens", a."ai.usage.completionTokens"
    )::bigint as output_tokens,
    coalesce(a."gen_ai.usage.total_tokens", a."llm.token_count.total")::bigint as total_tokens,
    coalesce(
        a."gen_ai.usage.cache_read.input_tokens", a."gen_ai.usage.cache_read_input_tokens",
        a."llm.token_count.prompt_details.cache_read", a."ai.usage.cachedInputTokens"
    )::bigint as cache_read_tokens,
    coalesce(
        a."gen_ai.usage.cache_creation.input_tokens", a."gen_ai.usage.cache_creation_input_tokens",
        a."gen_ai.usage.cache_write_input_tokens", a."llm.token_count.prompt_details.cache_write",
        a."ai.usage.inputTokenDetails.cacheWriteTokens"
    )::bigint as cache_write_tokens
from named
