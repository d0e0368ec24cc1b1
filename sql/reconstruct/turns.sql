-- exchanges: one row per trace with activity: what was asked and answered, and where that was found.
create temp table exchanges as
with roots as (
    select
        numbered.* exclude (role),
        tree.role
    from numbered
    inner join tree on numbered.span_key = tree.span_key
    where tree.parent_key is null and not numbered.is_stand_in
),

-- Spans that hang from several missing parents: some in between were lost.
torn as (
    select trace_key from roots
    group by trace_key
    having min(coalesce(parent_hash, 0)) <> max(coalesce(parent_hash, 0))
),

orphans as (
    select * from roots
    where parent_hash is not null and role in ('model', 'agent')
),

prompts as (
    select
        nodes.trace_key,
        said.prompt,
        min(nodes.span_key) as first_key,
        first_value(said.prompt) over (partition by nodes.trace_key order by first_key) as opening
    from nodes
    inner join said on nodes.span_key = said.span_key
    semi join orphans on nodes.trace_key = orphans.trace_key and orphans.role = 'model'
    where said.prompt is not null
    group by nodes.trace_key, said.prompt
),

-- Those, and traces where a request under a missing span wrote the words of a later prompt: a tool's sub-agent got it.
uprooted as (
    select trace_key from torn
    union
    select orphans.trace_key
    from orphans
    inner join parts on orphans.span_key = parts.span_key
    inner join prompts on orphans.trace_key = prompts.trace_key
    where
        orphans.role = 'model' and parts.kind = 'call' and parts.direction = 'output'
        and prompts.first_key > orphans.span_key
        and true in list_transform(
            try(json_extract_string(parts.value, '$.*')),
            lambda words: contains(words, ' ') and contains(prompts.prompt, words)
            and not contains(prompts.opening, words)
        )
    union
    -- It may have, where its arguments were lost.
    select orphans.trace_key
    from orphans
    inner join emptied_calls on orphans.span_key = emptied_calls.span_key
    inner join prompts on orphans.trace_key = prompts.trace_key
    where emptied_calls.arguments is null and prompts.first_key > orphans.span_key and prompts.prompt <> prompts.opening
),

-- Requests that the application made beside its agent, such as for a title. They do not speak to the user.
asides as (
    select span_key from nodes
    where
        role = 'model' and owner_key is null and trace_key not in (select trace_key from uprooted)
        and trace_key in (
            select agents.trace_key from nodes as agents
            semi join nodes as owned on agents.span_key = owned.owner_key and owned.role = 'model'
            where agents.role = 'agent' and agents.depth = 0 and not agents.is_chain
        )
    union all
    -- A guardrail's agent, where it is filed beside the agent that it checked.
    select requests.span_key
    from nodes as requests
    inner join nodes as guard on requests.owner_key = guard.span_key
    inner join nodes as checked on guard.owner_key = checked.owner_key
    where
        requests.role = 'model' and guard.role = 'agent' and checked.role = 'agent'
        and has_trait(guard.framework, 'files_guards_beside')
        and guard.start_ns > checked.start_ns and guard.end_ns < checked.end_ns
        and guard.trace_key not in (select trace_key from nodes where role = 'handoff')
        and checked.span_key in (select owner_key from nodes where role = 'model')
),

activity as (
    select
        trace_key,
        min(start_ns) as start_ns,
        max(end_ns) as end_ns,
        arg_min(framework, (treatment <> 'framework', span_key)) as framework,
        arg_min(service, span_key) as service,
        bool_or(treatment = 'framework' or (role = 'agent' and depth = 0)) as expects_agent,
        is_torn,
        is_uprooted,
        min(span_key) filter (role = 'agent' and not is_chain) <= min(span_key) filter (not is_chain)
            as opens_with_agent,
        if(opens_with_agent, 0, count_if(is_flat and is_chain and is_orphan)) as flat_chain_count,
        -- In an uprooted trace, an agent that began after ownerless requests, or ended before them, is not the turn's.
        bool_or(role = 'agent' and depth = 0) and not coalesce(
            is_uprooted and (
                min(span_key) filter (is_ownerless) < min(span_key) filter (role = 'agent')
                or max(start_ns) filter (is_ownerless) > max(end_ns) filter (role = 'agent')
            ), false
        )
        -- Where only times show the nesting, orphaned chains side by side are the nodes of a lost graph.
        and flat_chain_count < 2 as has_agent,
        bool_or(role = 'model' or (role = 'agent' and not is_chain)) as is_certain,
        bool_or(role = 'agent') as has_chain,
        bool_or(role = 'tool') as has_tools,
        bool_or(role = 'model') as has_models,
        bool_or(is_stand_in) as is_spanless,
        bool_or(has_dropped) as has_dropped,
        bool_or(is_paused) as is_paused,
        max(start_ns) filter (is_top_request) as last_request_ns,
        min(span_key) filter (is_top_request) as first_model_key,
        max(span_key) filter (is_top_request) as last_model_key,
        max(span_key) filter (role = 'tool' and depth = 0) as last_tool_key,
        max(span_key) filter (role = 'handoff' and depth = 0) as last_handoff_key,
        arg_max(span_key, (end_ns, -span_key)) filter (role = 'agent' and depth = 0) as outer_agent_key,
        arg_max(span_key, span_key) filter (failed and role = 'agent' and depth = 0) as failed_agent_key
    from (
        select
            *,
            role = 'model' and depth = 0 and span_key not in (select span_key from asides) as is_top_request,
            role = 'model' and owner_key is null as is_ownerless,
            span_key in (select span_key from orphans) as is_orphan,
            trace_key in (select trace_key from torn) as is_torn,
            trace_key in (select trace_key from uprooted) as is_uprooted
        from nodes
    ) as marked
    group by trace_key, is_torn, is_uprooted
),

top as (
    select
        nodes.trace_key,
        nodes.span_key,
        nodes.role,
        nodes.end_ns,
        said.ends_in_calls,
        is_next_step(nodes.framework, nodes.role, coalesce(said.answer, agent_json.json_output)) is true as goes_on,
        -- Only output that could have held an answer shows that there was none.
        said.has_output and not goes_on and (nodes.role = 'agent' and is_object_dump(said.answer)) is not true
            as could_answer,
        said.has_output,
        said.is_cut,
        is_redacted(said.prompt) or is_redacted(said.answer) as is_hidden,
        readable(coalesce(said.prompt, said.echoed_prompt), is_verbatim := nodes.role = 'model') as prompt,
        not said.has_input as lacks_input_messages,
        said.opening_prompt,
        nodes.role = 'agent' and awaits_approval(nodes.framework, said.answer, said.ends_in_request) as is_waiting,
        if(is_waiting or goes_on, null, readable(said.answer, is_verbatim := nodes.role = 'model')) as answer,
        if(nodes.role = 'agent' and has_trait(nodes.framework, 'ends_on_results'), said.closing_result, null)
            as closing_result,
        agent_json.json_input,
        if(goes_on, null, agent_json.json_output) as json_output
    from nodes
    inner join said on nodes.span_key = said.span_key
    left join agent_json on nodes.span_key = agent_json.span_key
    where nodes.depth = 0 and nodes.span_key not in (select span_key from asides)
),

gathered as (
    select
        top.trace_key,
        arg_min(top.prompt, top.span_key) filter (top.role = 'agent') as agent_prompt,
        arg_min(top.json_input, top.span_key) as json_input,
        arg_min(top.lacks_input_messages, top.span_key) filter (top.json_input is not null) as is_unread_input,
        arg_min(top.opening_prompt, top.span_key) filter (top.role = 'model') as opening_prompt,
        arg_min(top.prompt, top.span_key) filter (top.role <> 'agent') as model_prompt,
        arg_max(top.prompt, top.span_key) filter (top.role = 'model') as last_model_prompt,
        -- An agent that ended before the last request handed the turn on.
        arg_max(top.answer, (top.end_ns, -top.span_key))
        filter (top.role = 'agent' and top.end_ns >= coalesce(activity.last_request_ns, 0)) as agent_answer,
        arg_max(top.json_output, (top.end_ns, -top.span_key))
        filter (top.end_ns >= coalesce(activity.last_request_ns, 0)) as json_output,
        arg_max(if(top.has_output, null, top.json_output), (top.end_ns, -top.span_key))
        filter (top.end_ns >= coalesce(activity.last_request_ns, 0)) as unread_output,
        arg_max(top.answer, top.span_key) filter (
            not top.ends_in_calls and (
                top.span_key = activity.last_model_key
                or (top.role = 'step' and top.span_key > coalesce(activity.last_tool_key, 0))
            )
        ) as model_answer,
        bool_or(top.could_answer and (
            top.role = 'agent'
            -- Where spans were lost, a request for a tool need not have been the last.
            or (top.span_key = activity.last_model_key and not (top.ends_in_calls and activity.is_torn))
        )) as could_answer,
        arg_max(top.closing_result, (top.end_ns, -top.span_key))
        filter (top.end_ns >= coalesce(activity.last_request_ns, 0)) as closing_result,
        bool_or(top.is_waiting and top.end_ns >= coalesce(activity.last_request_ns, 0)) as is_waiting,
        bool_or(top.role = 'agent' and top.ends_in_calls) as agent_ends_in_calls,
        bool_or(top.is_hidden) as is_hidden,
        bool_or(top.is_cut) as is_cut
    from top
    inner join activity on top.trace_key = activity.trace_key
    where activity.has_agent or top.role <> 'agent'
    group by top.trace_key
),

handed_back as (
    select
        trace_key,
        arg_max(
            if(try(json_keys(arguments)) = ['answer'], arguments ->> 'answer', arguments),
            start_ns
        ) as answer
    from judged_calls
    where role = 'answer' and depth = 0
    group by trace_key
),

-- A request handler that failed, around an agent that recorded no error itself.
failed_roots as (
    select
        roots.trace_key,
        min(roots.error) as error
    from roots
    inner join activity on roots.trace_key = activity.trace_key
    where
        roots.is_error and roots.role in ('other', 'left_out')
        and roots.start_ns <= activity.start_ns and roots.end_ns >= coalesce(activity.last_request_ns, 0)
    group by roots.trace_key
),

candidates as (
    select
        activity.*,
        gathered.* exclude (trace_key),
        coalesce(handed_back.answer, case
            when gathered.closing_result is not null then coalesce(
                json_text(first_found(json_extract(
                    gathered.json_output,
                    ['$.structured_response', '$.outputs.structured_response', '$.structuredResponse']
                ))),
                block_text(gathered.closing_result)
            )
        end) as tool_answer,
        if(gathered.is_unread_input, named_input(gathered.json_input), null) as input_field,
        named_output(gathered.unread_output) as output_field,
        is_call_record(gathered.json_input) or has_trait(activity.framework, 'names_values') as names_values,
        -- With the agent's span lost, a last request with other tools or another prompt may be a sub-agent's.
        not activity.has_agent and (
            (activity.is_torn and last_step.first_key <> activity.first_model_key)
            or (activity.is_uprooted and gathered.last_model_prompt <> gathered.model_prompt)
        ) is true as ends_elsewhere,
        -- A stream that broke leaves half an answer, and sometimes no error but that of the request around it.
        not last_model.is_finished and (
            last_model.failed or (failed_roots.trace_key is not null and last_model.output_tokens is null)
        ) as broke_off,
        outer_agent.failed is true as agent_failed,
        last_model.failed or activity.failed_agent_key is not null or failed_roots.trace_key is not null as part_failed,
        coalesce(
            if(outer_agent.failed, outer_agent.error, null), if(last_model.failed, last_model.error, null),
            failed_agent.error, failed_roots.error
        ) as error
    from activity
    left join gathered on activity.trace_key = gathered.trace_key
    left join handed_back on activity.trace_key = handed_back.trace_key
    left join failed_roots on activity.trace_key = failed_roots.trace_key
    left join nodes as outer_agent on activity.outer_agent_key = outer_agent.span_key
    left join nodes as failed_agent on activity.failed_agent_key = failed_agent.span_key
    left join nodes as last_model on activity.last_model_key = last_model.span_key
    left join model_steps as last_step on activity.last_model_key = last_step.span_key
),

-- Text that is itself JSON is told from a wrapper by what the model saw or wrote.
chosen as (
    select
        *,
        case
            when json_input = model_prompt then { 'source': 'agent', 'text': model_prompt }
            when
                input_field is not null
                and coalesce(contains(coalesce(agent_prompt, model_prompt), input_field), names_values)
                then { 'source': 'agent', 'text': input_field }
            -- Some agent spans hold the conversation's first prompt on every turn.
            when agent_prompt = opening_prompt and contains(model_prompt, agent_prompt) is not true
                then { 'source': 'model', 'text': model_prompt }
            when agent_prompt is not null then { 'source': 'agent', 'text': agent_prompt }
            when model_prompt is not null then { 'source': 'model', 'text': model_prompt }
            when is_unread_input and not is_call_record(json_input) and not has_models and not is_spanless
                then { 'source': 'agent', 'text': json_input }
        end as prompt,
        case
            when agent_failed or ends_elsewhere then null
            when json_output = model_answer then { 'source': 'agent', 'text': model_answer }
            when json_output = tool_answer then { 'source': 'agent', 'text': tool_answer }
            -- OpenLLMetry's decorators write what a function returned as JSON.
            when json_input ^@ '{"args"' and agent_answer ^@ '"' and agent_answer is distinct from model_answer
                then { 'source': 'agent', 'text': coalesce(try(agent_answer ->> '$'), agent_answer) }
            when agent_answer is not null then { 'source': 'agent', 'text': agent_answer }
            when
                output_field is not null and not coalesce(is_json_container(model_answer), false)
                and (has_models or names_values)
                then { 'source': 'agent', 'text': output_field }
            when tool_answer is not null then { 'source': 'tool', 'text': tool_answer }
            when model_answer is not null and broke_off is not true then { 'source': 'model', 'text': model_answer }
            when unread_output is not null and not has_models and not is_call_record(unread_output)
                then { 'source': 'agent', 'text': unread_output }
        end as response
    from candidates
)

select
    trace_key,
    start_ns,
    end_ns,
    framework,
    service,
    is_certain,
    has_chain,
    has_tools,
    has_models,
    is_spanless,
    is_torn,
    has_dropped,
    is_hidden,
    is_cut,
    nullif(own_words(prompt.text, framework), '') as user_prompt,
    prompt.source as prompt_source,
    nullif(final_words(response.text, framework), '') as response,
    response.source as response_source,
    agent_failed or (response.text is null and part_failed is true) as failed,
    if(failed, error, null) as error,
    (expects_agent or ends_elsewhere) and not has_agent and not is_spanless and not failed as lost_agent,
    case
        when response.text is not null then response.text <> ''
        when failed then false
        -- After a tool the agent may have paused, or returned its result, with no record of either.
        when is_waiting or (last_tool_key > last_model_key and not agent_ends_in_calls) then null
        -- What was recorded may be only the turn's first agent, or its graph's first node.
        when last_handoff_key > last_model_key or flat_chain_count > 0 then null
        -- Without its event records, a span can still show an output message's role.
        when prompt.text is null then null
        when could_answer and has_agent and not is_paused and is_hidden is not true and not is_cut then false
    end as answered
from chosen
