-- The answer in an agent's output that holds no messages, by the names that chains and call records give it.
create macro named_output(document) as
json_text(list_filter(
    json_extract(document, [
        '$.final_answer', '$.final_output', '$.answer', '$.response', '$.output', '$.result', '$.raw',
        '$.outputs.final_answer', '$.outputs.answer', '$.outputs.response', '$.outputs.output', '$.outputs.result',
        '$.outputs'
    ]),
    lambda found: starts_with(found, '"')
)[1]);
