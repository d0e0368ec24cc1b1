-- The messages in a JSON text, which is one, a list of them, or a list of such lists. Each is JSON text too.
create macro message_list(text) as
case
    when starts_with(text, '[[{') then from_json(text, '[["json"]]')[1]::varchar[]
    when starts_with(text, '[') then from_json(text, '["json"]')::varchar[]
    else [text]
end;
