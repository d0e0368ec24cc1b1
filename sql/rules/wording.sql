-- own_words: a prompt without the template that a framework puts around it.
create temp macro own_words(text, framework) as
case
    -- With only its model client instrumented, a crew is known by the two halves of its template.
    when framework = 'crewai' or (contains(text, 'Current Task: ') and contains(text, 'This is the expected criteria'))
        then regexp_replace(
            text, '(?s)^\s*Current Task: |\n\nThis is the expected criteria for your final answer.*', '', 'g'
        )
    when framework = 'smolagents' then regexp_replace(text, '^New task:\n', '')
    else text
end;

-- final_words: a response without what stands before it: a thought, a field's heading, or a message's printed role.
create temp macro final_words(text, framework) as
case
    when framework in ('llamaindex', 'langgraph', 'crewai')
        then regexp_replace(
            if(framework = 'llamaindex', regexp_replace(text, '^assistant: ', ''), text),
            '(?s)^\s*Thought:.*?\s(Final )?Answer:\s*', ''
        )
    when framework = 'dspy' and len(string_split(replace(text, '[[ ## reasoning ## ]]', ''), '[[ ## ')) = 3
        then regexp_replace(text, '(?s)^.*\[\[ ## \w+ ## \]\]\s*(.*?)\s*\[\[ ## completed ## \]\]\s*$', '\1')
    else text
end;

-- is_next_step: true for output that is no answer, but a graph's route or a code agent's action.
create temp macro is_next_step(framework, role, text) as
case framework
    when 'langgraph' then regexp_matches(text, '^(\{"\w+": ?)?"?__end__"?\}?$')
    when 'dspy' then regexp_matches(text, '^\s*(\[\[ ## |\{\s*")next_thought\b')
    when 'smolagents' then role = 'model' and regexp_matches(text, '(?s)^\s*Thought:.*(<code>|```py)')
end;

-- awaits_approval: true if an agent paused. A graph's state then ends in a call, and Strands lists its interrupts.
create temp macro awaits_approval(framework, answer, ends_in_request) as
case framework
    when 'langgraph' then ends_in_request
    when 'strands' then starts_with(answer, '[{''id'': ''v1:')
end;

-- is_pause: true for the errors that frameworks raise to pause for approval or to pass control. They are not failures.
create temp macro is_pause(error) as
regexp_matches(
    error,
    '^\W*(\w+\.)*((Graph|Node)?Interrupt|InterruptException|(Parent)?Command|ApprovalRequired|CallDeferred)\b(\(|:|$)'
);

-- asks_confirmation: true for the error that a tool returns while it waits to be approved.
create temp macro asks_confirmation(framework, result) as
framework = 'google-adk' and contains(result, 'This tool call requires confirmation');
