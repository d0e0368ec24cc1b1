-- held_*: the rows of the sampled sessions from `first_place` to `last_place`.
-- The sample's order is scattered over the store's files, so one scan serves many batches.
create or replace temp table held_sessions as
select
    sampled_sessions.place,
    sessions.session_id,
    sessions.service,
    sessions.scenario_id,
    session_references.expected_trajectory,
    session_references.assertions
from sampled_sessions
inner join sessions on sampled_sessions.session_id = sessions.session_id
left join session_references on sampled_sessions.session_id = session_references.session_id
where sampled_sessions.place between getvariable('first_place') and getvariable('last_place');

-- In a service that records no text at all, its crashes alone must not make up a mean.
create temp table if not exists services_with_text as
select distinct
    service,
    true as has_text
from turns
where answered or user_prompt is not null;

create or replace temp table held_turns as
select
    held_sessions.place,
    turns.turn_index,
    turns.trace_id,
    turns.user_prompt,
    turns.response,
    if(services_with_text.has_text, turns.answered, null) as answered,
    coalesce(turns.failed, false) as failed,
    turns.error,
    turn_references.expected_response,
    turns.duration_ms,
    turns.input_tokens,
    turns.output_tokens,
    turns.cost_usd
from turns
inner join held_sessions on turns.session_id = held_sessions.session_id
left join services_with_text on turns.service is not distinct from services_with_text.service
left join turn_references on turns.trace_id = turn_references.trace_id;

create or replace temp table held_agents as
select
    held_sessions.place,
    agents.trace_id,
    agents.agent_id,
    agents.agent,
    agents.is_top,
    agents.system_prompt,
    agents.tools,
    agents.tools_complete
from agents
inner join held_sessions on agents.session_id = held_sessions.session_id;

create or replace temp table held_calls as
select
    held_sessions.place,
    tool_calls.trace_id,
    tool_calls.call_index,
    tool_calls.agent_id,
    tool_calls.span_id,
    tool_calls.name,
    tool_calls.arguments,
    tool_calls.result,
    coalesce(tool_calls.failed, false) as failed,
    tool_calls.step,
    tool_calls.description,
    tool_calls.parameters,
    tool_calls.started_at,
    tool_calls.ended_at
from tool_calls
inner join held_sessions on tool_calls.session_id = held_sessions.session_id
