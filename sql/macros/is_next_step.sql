-- True for output that says what an agent does next, not what it answers: a graph's route, or a code agent's action.
create macro is_next_step(framework, role, text) as
case framework
    when 'langgraph' then regexp_matches(text, '^(\{"\w+": ?)?"?__end__"?\}?$')
    when 'smolagents' then role = 'model' and regexp_matches(text, '(?s)^\s*Thought:.*(<code>|```py)')
end;
