-- The one shape that every part of a message is decoded to.
-- `value` is the text, a call's arguments as the model wrote them, or a result as JSON.
create macro message_part(kind, value, call_id := null, name := null, failed := null) as {
    'kind': kind::varchar,
    'value': value::varchar,
    'call_id': nullif(call_id::varchar, ''),
    'name': name::varchar,
    'failed': failed::boolean
};
