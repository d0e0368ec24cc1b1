-- The repr of a DSPy Response, as a JSON message with its tokens.
create macro dspy_message(text) as
json_object(
    'role', 'assistant',
    'content', printed_strings(text, '^Response\(\s*text=')[1],
    'usage_metadata', list_transform(
        [regexp_extract(
            text,
            '\n *usage=Usage\(input_tokens=(\w+), output_tokens=(\w+), total_tokens=\w+, '
            || 'cache_read_tokens=(\w+), cache_write_tokens=(\w+)',
            ['heard', 'said', 'read', 'written']
        )],
        lambda counts: {
            'input_tokens': try_cast(counts.heard as bigint),
            'output_tokens': try_cast(counts.said as bigint),
            'input_token_details': {
                'cache_read': try_cast(counts.read as bigint), 'cache_creation': try_cast(counts.written as bigint)
            }
        }
    )[1]
)::varchar;
