-- True for a JSON object that records a function's call or a graph's state, and so is not what anyone said.
create macro is_call_record(document) as
list_has_any(
    json_keys(document), ['args', 'kwargs', 'inputs', 'outputs', 'messages', 'new_message', 'init_state']
) is true;
