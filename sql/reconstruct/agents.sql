-- built_agents: one row per agent of a turn.
create temp view built_agents as
with tools as (
    select
        tools_hash,
        to_json(list({ 'name': name, 'description': description, 'parameters': parameters } order by name)) as tools
    from declared_tools
    group by tools_hash
)

select
    slices.slice,
    slices.trace_id,
    agent_ids.agent_id,
    agent_ids.agent,
    agent_ids.is_top,
    readable(coalesce(
        if(request_steps.reads_input, first_request.system_prompt, opening_request.system_prompt), owner.system_prompt
    )) as system_prompt,
    tools.tools,
    agent_ids.tools_complete and tools.tools is not null as tools_complete
from agent_ids
inner join slices on agent_ids.trace_key = slices.trace_key
left join said as first_request on agent_ids.first_key = first_request.span_key
left join request_steps on agent_ids.first_key = request_steps.span_key
left join said as opening_request on agent_ids.opening_key = opening_request.span_key
left join said as owner on agent_ids.context_key = owner.span_key
left join tools on agent_ids.tools_hash = tools.tools_hash
