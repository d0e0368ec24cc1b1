-- What a per-message event says.
create macro event_content(message) as
first_found(json_extract(message, ['$.content', '$.message']));
