-- The calls whose results an Anthropic request, or a list of Converse messages, marks as errors.
-- Indexed attributes drop the mark.
create macro failed_call_ids(request) as
list_transform(
    list_filter(
        try(json_extract(request, '$.messages[*].content[*]') || json_extract(request, '$[*].content[*].toolResult')),
        lambda result: (result ->> 'is_error') = 'true' or (result ->> 'status') = 'error'
    ),
    lambda result: coalesce(result ->> 'tool_use_id', result ->> 'toolUseId')
);
