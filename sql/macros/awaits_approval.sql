-- True if an agent's output shows that it paused: a graph's state ends in a call, and Strands lists its interrupts.
create macro awaits_approval(framework, answer, ends_in_request) as
case framework
    when 'langgraph' then ends_in_request
    when 'strands' then starts_with(answer, '[{''id'': ''v1:')
end;
