-- A prompt without the template that a framework puts around it.
create macro own_words(text, framework) as
case framework
    when 'crewai'
        then regexp_replace(
            text, '(?s)^\s*Current Task: |\n\nThis is the expected criteria for your final answer.*', '', 'g'
        )
    when 'smolagents' then regexp_replace(text, '^New task:\n', '')
    else text
end;
