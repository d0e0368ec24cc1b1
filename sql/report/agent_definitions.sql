-- One row per system prompt and set of declared tools in the sessions shown.
select distinct
    system_prompt,
    tools
from agents
where session_id in (select unnest(getvariable('shown_sessions')))
order by system_prompt, tools
