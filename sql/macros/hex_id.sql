-- A trace or span id of `digits` hex digits, from hex in either case, 0x-hex or base64. All zeros means no id.
create macro hex_id(id, digits) as
case
    when strlen(id) = digits and id <> repeat('0', digits) then lower(id)
    when ltrim(id, '0x') = '' then null
    when ends_with(id, '=') then lower(coalesce(hex(try(from_base64(translate(id, '-_', '+/')))), id))
    when regexp_full_match(id, '(0x)?[0-9a-fA-F]+') and strlen(replace(id, '0x', '')) <= digits
        then lpad(lower(replace(id, '0x', '')), digits, '0')
    else lower(id)
end;
