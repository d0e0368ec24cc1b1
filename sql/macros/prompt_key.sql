-- Equal for prompts that differ only in white space, curly quotes or Unicode form, and for equal JSON objects.
create macro prompt_key(prompt) as
case
    when starts_with(prompt, '{') and json_valid(prompt) then hash(json_normalize(prompt)::varchar)
    when prompt is not null
        then hash(trim(regexp_replace(translate(nfc_normalize(prompt), '‘’“”', '''''""'), '[\s\p{Z}]+', ' ', 'g')))
end;
