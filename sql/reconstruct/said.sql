-- parts: one row per part of a message that was read.
create temp table parts as
select * exclude (session_id, trace_id) from message_parts('contents');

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
        bool_or(kind = 'result') as has_results,
        max(part_index) filter (kind = 'call') > coalesce(max(part_index) filter (kind = 'text'), -1) as is_request,
        any_value(value) filter (kind = 'result' and direction = 'output' and failed is not true) as result,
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
        role = 'user' and text is not null as is_prompt,
        role = 'user' and (is_prompt or (has_results or has_calls) is not true) as is_users,
        role = 'assistant' and text is not null and is_request is not true as is_answer
    from each_message
)

select
    span_key,
    joined_text(
        list({ 'position': position, 'text': text }) filter (role = 'system' and not is_output and text is not null)
    ) as system_prompt,
    standing_prompt(
        arg_max(text, position) filter (is_prompt and not is_output),
        max(position) filter (is_prompt and not is_output),
        max(position) filter (is_users and not is_output),
        list(position) filter (role = 'assistant')
    ) as prompt,
    standing_prompt(
        arg_max(text, position) filter (is_prompt and is_output),
        max(position) filter (is_prompt and is_output),
        max(position) filter (is_users and is_output),
        list(position) filter (role = 'assistant')
    ) as echoed_prompt,
    if(
        min(position) filter (role = 'assistant') < max(position) filter (is_users and not is_output),
        arg_min(text, position) filter (is_prompt), null
    ) as opening_prompt,
    -- State that is handed back holds the history too: an answer must come after the last prompt in it.
    coalesce(
        max(position) filter (is_output and is_answer)
        > coalesce(max(position) filter (is_output and (is_users or is_request or role = 'tool')), 0), false
    ) as has_answer,
    if(has_answer, arg_max(text, position) filter (is_output and is_answer), null) as answer,
    arg_max_null(result, position) filter (is_output) as closing_result,
    arg_max_null(is_request, position) filter (is_output) as ends_in_request,
    coalesce(arg_max(has_calls, position) filter (is_output and role = 'assistant'), false) as ends_in_calls,
    coalesce(bool_or(is_output and is_understood and not is_cut), false) as has_output,
    coalesce(bool_or(not is_output and is_understood and role <> 'system'), false) as has_input,
    coalesce(bool_or(is_cut), false) as is_cut,
    arg_max(usage, position) filter (is_output and usage is not null) as usage
from placed
group by span_key;

-- agent_json: one row per agent, with its input and output where they are JSON that may itself be what was said.
create temp table agent_json as
select
    span_key,
    nullif(arg_min(unread_json(contents.input_text, said.prompt), contents.rank), '') as json_input,
    nullif(arg_min(unread_json(contents.output_text, said.answer), contents.rank), '') as json_output
from contents
inner join said using (span_key)
where contents.role = 'agent'
group by span_key
