-- A tool's result as text, given as JSON. Content blocks that hold only text or JSON are joined; all else stays whole.
create macro block_text(value) as
case
    when not starts_with(value, '[{') then json_text(value)
    when
        list_has_all(
            ['type', 'block_type', 'text', 'json', 'annotations', 'meta', '_meta', 'citations', 'cache_control'],
            flatten(json_keys(value, '$[*]'))
        )
        and list_has_all(['text', 'json', 'input_text', 'output_text', 'textBlock', 'jsonBlock'], value ->> '$[*].type')
        then coalesce(
            nullif(
                array_to_string(
                    list_transform(
                        from_json(value, '[{"text": "varchar", "json": "varchar"}]'),
                        lambda block: coalesce(block.text, block.json)
                    ),
                    chr(10)
                ),
                ''
            ),
            value::varchar
        )
    else value::varchar
end;
