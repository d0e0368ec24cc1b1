-- The document if it is JSON that may itself be what was said, else ''. NULL stays NULL.
-- Long JSON in which a message was `found` is a graph's state.
create macro unread_json(document, found) as
case
    when found is not null and strlen(document) >= 2000 then ''
    when is_json_container(document) then document
    when document is not null then ''
end;
