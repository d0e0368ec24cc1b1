-- Materialised steps would stop a filter, such as one on the session, from reaching the raw records.
with model_records as not materialized (
    select
        session_id,
        trace_id,
        { 'run': run, 'span_id': call_span_id } as span_key,
        record_id,
        'model' as role,
        layer,
        start_ns as time_ns,
        is_indexed,
        true as reads_input,
        false as reads_tools,
        null::integer as tail,
        staged_records.record
    from run_records
    inner join staged_records using (record_id)
    where call_span_id is not null and kind <> 'result'
),

by_record as not materialized (
    select * from record_contents('model_records')
),

-- Some shapes put several results in one message, under the role `user`. Each becomes a tool message of its own.
each_message as (
    select
        session_id,
        trace_id,
        span_key,
        direction,
        message_index,
        if(kind = 'result', part_index, null) as result_index,
        if(bool_or(kind = 'call'), 'assistant', any_value(if(kind = 'result', 'tool', role))) as role,
        joined_text(
            list({ 'position': part_index, 'text': if(kind = 'result', block_text(value), value) })
            filter (kind in ('text', 'result') and value <> '')
        ) as content,
        any_value(call_id) filter (kind = 'result') as tool_call_id,
        list_sort(
            list({ 'position': part_index, 'id': call_id, 'name': name, 'arguments': value }) filter (kind = 'call')
        ) as calls,
        bool_or(kind is not null) as is_understood
    from message_parts('by_record')
    group by session_id, trace_id, span_key, direction, message_index, if(kind = 'result', part_index, null)
)

select
    span_key.run,
    session_id,
    trace_id,
    span_key.span_id,
    direction,
    (row_number() over (
        partition by session_id, trace_id, span_key, direction order by message_index, result_index nulls last
    ) - 1)::integer as message_index,
    role,
    content,
    tool_call_id,
    to_json(list_transform(calls, lambda call: {
        'id': call.id,
        'name': call.name,
        'arguments': if(json_valid(call.arguments), call.arguments::json, to_json(call.arguments))
    })) as tool_calls
from each_message
