-- The user's words in an agent's input that holds no messages, by the names that chains and call records give them.
create macro named_input(document) as
json_text(list_filter(
    json_extract(document, [
        '$.task', '$.input', '$.prompt', '$.query', '$.question', '$.user_msg', '$.message',
        '$.inputs.task', '$.inputs.input', '$.inputs.prompt', '$.inputs.query', '$.inputs.question', '$.inputs',
        '$.kwargs.task', '$.kwargs.input', '$.kwargs.prompt', '$.kwargs.query', '$.kwargs.question',
        '$.kwargs.user_msg', '$.kwargs.message', '$.args[0]', '$.args[1]'
    ]),
    lambda found: starts_with(found, '"')
)[1]);
