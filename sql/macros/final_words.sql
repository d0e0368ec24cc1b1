-- A response without what a framework puts before it: a ReAct agent's thought, or a message's printed role.
create macro final_words(text, framework) as
case
    when framework in ('llamaindex', 'langgraph', 'crewai')
        then regexp_replace(
            if(framework = 'llamaindex', regexp_replace(text, '^assistant: ', ''), text),
            '(?s)^\s*Thought:.*?\s(Final )?Answer:\s*', ''
        )
    else text
end;
