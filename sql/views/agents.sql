select
    traces.run,
    traces.session_id,
    traces.trace_id,
    built.agent_id,
    built.agent,
    built.is_top,
    built.system_prompt,
    built.tools,
    built.tools_complete
from built_agents as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
where traces.turn_index is not null
