-- parts: one row per part of a message that the tables need. Model inputs repeat the history, so one is decoded only
-- if it opens an agent's work, or holds a tool's result that nothing else recorded.
create temp table tool_steps as
select
    tools.span_key,
    tools.role,
    model_steps.span_key as model_key
from (
    select * from nodes
    where role in ('tool', 'handoff')
) as tools
asof left join model_steps on tools.context_key = model_steps.context_key and tools.span_key > model_steps.span_key;

create temp table parts as
with results_recorded as (
    select tool_steps.model_key
    from tool_steps
    left join contents on tool_steps.span_key = contents.span_key
    group by tool_steps.model_key
    having bool_and(
        tool_steps.role = 'handoff' or contents.output_text is not null
        or coalesce(contents.message_events[-1].name = 'choice', false)
    )
),

inputs_needed as (
    select first_key as span_key from model_steps
    union
    select model_steps.next_key as span_key
    from model_steps
    anti join results_recorded on model_steps.span_key = results_recorded.model_key
),

wanted as (
    select
        contents.*,
        contents.role <> 'model' or inputs_needed.span_key is not null as reads_input
    from contents
    left join inputs_needed on contents.span_key = inputs_needed.span_key
    where contents.role <> 'tool'
)

select * exclude (session_id, trace_id) from message_parts(wanted);

-- said: one row per node with messages: what the user last said in it, and what was said after that.
create temp table said as
with each_message as (
    select
        span_key,
        direction = 'output' as is_output,
        message_index,
        role,
        joined_text(list({ 'position': part_index, 'text': value }) filter (kind = 'text' and value <> '')) as text,
        bool_or(kind = 'call') as has_calls,
        bool_or(kind = 'cut') as is_cut,
        bool_or(kind is not null) as is_understood,
        any_value(usage) as usage
    from parts
    group by span_key, direction, message_index, role
),

placed as (
    select
        *,
        is_output::integer * 1000000000 + message_index as position,
        role = 'user' and text is not null as is_prompt
    from each_message
)

select
    span_key,
    joined_text(
        list({ 'position': position, 'text': text }) filter (role = 'system' and not is_output and text is not null)
    ) as system_prompt,
    arg_max(text, position) filter (is_prompt and not is_output) as prompt,
    arg_max(text, position) filter (is_prompt and is_output) as echoed_prompt,
    if(
        min(position) filter (role = 'assistant') < max(position) filter (is_prompt and not is_output),
        arg_min(text, position) filter (is_prompt), null
    ) as opening_prompt,
    -- State that is handed back holds the history too: an answer must come after the last prompt in it.
    coalesce(
        max(position) filter (is_output and role = 'assistant' and text is not null)
        > coalesce(max(position) filter (is_output and (is_prompt or role = 'tool')), 0), false
    ) as has_answer,
    if(has_answer, arg_max(text, position) filter (is_output and role = 'assistant' and text is not null), null)
        as answer,
    coalesce(arg_max(has_calls, position) filter (is_output and role = 'assistant'), false) as ends_in_calls,
    coalesce(bool_or(is_output and is_understood and not is_cut), false) as has_output,
    coalesce(bool_or(is_cut), false) as is_cut,
    arg_max(usage, position) filter (is_output and usage is not null) as usage
from placed
group by span_key
