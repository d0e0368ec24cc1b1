-- One per-message event. `is_encoded` says that its content is JSON inside a string, as on a span event.
create macro message_event(time_ns, name, is_encoded, message) as {
    'time_ns': time_ns,
    'name': name,
    'is_encoded': is_encoded,
    'message': message::varchar
};
