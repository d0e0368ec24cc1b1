-- Each result in an Anthropic request, or in a list of Converse messages: its call's id, and whether it is an error.
-- Indexed attributes drop the mark.
create macro result_marks(request) as
list_transform(
    try(json_extract(request, '$.messages[*].content[*]') || json_extract(request, '$[*].content[*].toolResult')),
    lambda result: {
        'call_id': coalesce(result ->> 'tool_use_id', result ->> 'toolUseId'),
        'failed': (result ->> 'is_error') = 'true' or (result ->> 'status') = 'error'
    }
);
