-- The user's words in an agent's input that holds no messages, by the names that chains and call records give them.
create macro named_input(document) as
json_text(list_filter(
    json_extract(document, [
        '$.task', '$.input', '$.prompt', '$.query', '$.question', '$.user_msg', '$.message',
        '$.inputs.task', '$.inputs.input', '$.inputs.prompt', '$.inputs.query', '$.inputs.question', '$.inputs',
        '$.kwargs.task', '$.kwargs.input', '$.kwargs.prompt', '$.kwargs.query', '$.kwargs.question',
        '$.kwargs.user_msg', '$.kwargs.message',
        '$.input_args.task', '$.input_args.query', '$.input_args.question', '$.args[0]', '$.args[1]'
    ]) || if(len(json_keys(document, '$.input_args')) = 1, json_extract(document, '$.input_args.*'), []),
    lambda found: starts_with(found, '"')
)[1]);
