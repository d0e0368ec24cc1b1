-- The repr of a Haystack ChatMessage, as a JSON message.
create macro haystack_message(text) as
case
    when text ^@ 'ChatMessage(_role=<ChatRole.TOOL'
        then json_object(
            'role', 'tool',
            'content', printed_strings(text, '^[^\[]*\[ToolCallResult\(result=')[1],
            'name', printed_strings(text, 'origin=ToolCall\(tool_name=')[-1],
            'status', if(regexp_matches(text, 'error=True\)\], _name='), 'error', null)
        )
    else json_object(
        'role', regexp_extract(text, '''(\w+)''', 1),
        'content', printed_strings(text, 'TextContent\(text='),
        'tool_calls', list_transform(
            printed_strings(text, 'ToolCall\(tool_name='), lambda name: { 'type': 'tool_call', 'name': name }
        )
    )
end::varchar;
