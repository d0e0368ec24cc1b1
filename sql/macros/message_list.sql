-- The messages inside a serialised request, response or graph state, as a list of JSON values.
-- `found` is what `message_places` gives for the document.
create macro message_list(document, found) as
case
    when starts_with(coalesce(found, document), '[[{') then from_json(coalesce(found, document), '[["json"]]')[1]
    when starts_with(coalesce(found, document), '[') then from_json(coalesce(found, document), '["json"]')
    else [coalesce(found, document)::json]
end;
