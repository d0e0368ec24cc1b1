-- A tool span's arguments, out of the wrapper that its instrumentation put them in.
create macro tool_arguments(text) as
case
    when not is_json_container(text) then text
    -- OTel parts
    when starts_with(text, '[{"role"') and text ->> '$[0].parts[0].type' = 'tool_call'
        then text ->> '$[0].parts[0].arguments'
    -- OpenLLMetry's LangChain callback
    when starts_with(text, '{"input_str"') then coalesce(text ->> 'inputs', text ->> 'input_str')
    -- A Python call
    when
        (contains(text, '"kwargs"') or starts_with(text, '{"args":["{'))
        and list_has_all(['args', 'kwargs', 'sanitize_inputs_outputs'], json_keys(text))
        then case
            when coalesce(text ->> 'args', '[]') = '[]' then text ->> 'kwargs'
            when coalesce(text ->> 'kwargs', '{}') = '{}' and json_array_length(text, 'args') = 1
                then text ->> '$.args[0]'
            else text
        end
    else text
end;
