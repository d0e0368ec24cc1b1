-- True for the text of a JSON object or array. Most plain text is ruled out without parsing it.
create macro is_json_container(text) as
case when starts_with(text, '{') or starts_with(text, '[') then json_valid(text) else false end;
