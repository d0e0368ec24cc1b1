-- A prompt without the template that a framework puts around it.
create macro own_words(text, framework) as
case
    -- With only its model client instrumented, a crew is known by the two halves of its template.
    when framework = 'crewai' or (contains(text, 'Current Task: ') and contains(text, 'This is the expected criteria'))
        then regexp_replace(
            text, '(?s)^\s*Current Task: |\n\nThis is the expected criteria for your final answer.*', '', 'g'
        )
    when framework = 'smolagents' then regexp_replace(text, '^New task:\n', '')
    else text
end;
