-- LangChain's ToolMessage as JSON, where it was recorded as Python prints it. Any other text stays as it is.
create macro tool_message_json(text) as
case
    when text ^@ 'content=' then coalesce(
        list_transform(
            [regexp_extract(
                text,
                '(?s)^content=[''"](.*?)[''"] (?:name=''[^'']*'' )?(?:id=''[^'']*'' )?'
                || 'tool_call_id=''([^'']*)''(?: artifact=.*?)?(?: status=''(\w+)'')?$',
                ['content', 'id', 'status']
            )],
            lambda found: if(found.id = '', null, try(json_object(
                'content', python_string(found.content), 'tool_call_id', found.id, 'status', found.status
            )::varchar))
        )[1],
        text
    )
    else text
end;
