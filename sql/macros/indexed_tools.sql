-- The JSON list of tools that `llm.tools.N.*` or `llm.request.functions.N.*` attributes declare.
create macro indexed_tools(attributes) as
case
    when len(attributes) > 0
        then '[' || array_to_string(
            list_sort(list_transform(
                list_filter(attributes, lambda attribute: ends_with(attribute.key, 'json_schema') or ends_with(attribute.key, '.name')),
                lambda named: case
                    when ends_with(named.key, 'json_schema') then named.value
                    else json_object(
                        'name', named.value,
                        'description', list_filter(attributes, lambda other: other.key = replace(named.key, '.name', '.description'))[1].value,
                        'parameters', list_filter(attributes, lambda other: other.key = replace(named.key, '.name', '.parameters'))[1].value
                    )::varchar
                end
            )),
            ','
        ) || ']'
end;
