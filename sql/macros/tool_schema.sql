-- The JSON schema of a tool's arguments, or NULL if the text is something else. Gemini's type names become standard.
create macro tool_schema(text) as -- noqa: PRS
case
    when is_json_container(text) and lower(coalesce(text ->> '$.json.type', text ->> '$.type', 'object')) = 'object'
        and (json_exists(text, '$.properties') or json_exists(text, '$.json.properties'))
        then list_reduce(
            ['OBJECT', 'STRING', 'INTEGER', 'NUMBER', 'BOOLEAN', 'ARRAY', 'NULL'],
            lambda schema, word: replace(schema, '"type":"' || word || '"', '"type":"' || lower(word) || '"'),
            coalesce(text -> '$.json', json(text))::varchar
        )::json
end;
