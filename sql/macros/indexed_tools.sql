-- The JSON list of tools that `llm.tools.N.*` or `llm.request.functions.N.*` attributes declare.
create macro indexed_tools(keys, texts) as
case
    when len(keys) > 0
        then '[' || array_to_string(
            list_transform(keys, lambda key, position: case -- noqa: PRS
                when ends_with(key, 'json_schema') then texts[position]
                when ends_with(key, '.name') then json_object(
                    'name', texts[position],
                    'description', texts[list_position(keys, replace(key, '.name', '.description'))],
                    'parameters', texts[list_position(keys, replace(key, '.name', '.parameters'))]
                )::varchar
            end),
            ','
        ) || ']'
end;
