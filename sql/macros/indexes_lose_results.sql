-- True where a request's indexed messages have tool results without their ids, and `input.value` is known to do better.
-- These instrumentations may also join several results into one message, or leave out their text.
create macro indexes_lose_results(scope, keys, texts) as
case
    when regexp_matches(scope, '^openinference\.instrumentation\.(bedrock|haystack|litellm)$')
        then list_contains(texts, 'tool') and not regexp_matches(
            array_to_string(keys, ' '), 'input_messages\.\d+\.message\.tool_call_id'
        )
end;
