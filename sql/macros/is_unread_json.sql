-- True for JSON that may itself be what was said. Long JSON in which a message was `found` is a graph's state.
create macro is_unread_json(document, found) as
case when found is null or strlen(document) < 2000 then is_json_container(document) else false end;
