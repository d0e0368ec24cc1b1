-- built_tool_calls: one row per tool execution. `judged_calls` also has the handoffs and answers that pose as tools.
create temp table agent_ids as
with each_agent as (
    select
        context_key,
        first_key,
        any_value(tools_hash) as tools_hash,
        bool_or(tools_complete) as tools_complete
    from model_steps
    group by context_key, first_key
    union all
    -- Agents that made no model request that we can see.
    select distinct
        nodes.context_key,
        null as first_key,
        tool_lists.tools_hash,
        tool_lists.tools_hash is not null as tools_complete
    from (
        select context_key from nodes
        where role = 'tool'
        union all
        select span_key from nodes
        where role = 'agent' and trace_key not in (select trace_key from nodes where role = 'model')
    ) as nodes
    anti join model_steps on nodes.context_key = model_steps.context_key
    left join tool_lists on nodes.context_key = tool_lists.span_key
),

numbered as (
    select
        *,
        row_number() over (partition by context_key order by first_key) as occurrence,
        min(first_key) over (partition by context_key) as opening_key
    from each_agent
)

select
    numbered.*,
    owner.trace_key,
    concat(
        if(numbered.context_key > 0, owner.span_id, 'none'), '-' || nullif(numbered.occurrence, 1)
    ) as agent_id,
    case
        when numbered.context_key < 0 then null
        when owner.role = 'tool' then coalesce(owner.tool_name, owner.name)
        else coalesce(
            owner.agent_name,
            regexp_replace(owner.name, '^invoke_agent |^agent_run \[|\]$|\.(agent|workflow)$', '', 'g')
        )
    end as agent,
    numbered.context_key < 0 or (owner.depth = 0 and owner.role = 'agent') as is_top
from numbered
inner join nodes as owner on abs(numbered.context_key) = owner.span_key;

create temp table judged_calls as
with located as (
    select
        calls.* exclude (arguments),
        nodes.trace_key,
        nodes.framework,
        nodes.depth,
        coalesce(python_literals.decoded, calls.arguments) as arguments,
        if(calls.span_key is null, null, nodes.span_id) as own_span_id,
        nodes.span_id as near_span_id,
        if(calls.span_key is null, nodes.end_ns, nodes.start_ns) as start_ns,
        if(calls.span_key is null or nodes.is_stand_in, null, nodes.end_ns) as end_ns
    from calls
    inner join nodes on coalesce(calls.span_key, calls.model_key) = nodes.span_key
    left join python_literals on calls.arguments = python_literals.text
),

suspects as (
    select
        names.framework,
        names.name,
        list({ 'result_pattern': rules.result_pattern, 'role': rules.role }) as rules
    from (select distinct framework, name from located) as names
    inner join false_tool_rules as rules on names.framework = rules.framework
    where regexp_full_match(names.name, rules.name_pattern)
    group by names.framework, names.name
)

select
    located.*,
    coalesce(list_filter(
        suspects.rules,
        lambda rule: if(rule.result_pattern = '', true, regexp_matches(located.result, rule.result_pattern))
    )[1].role, 'tool') as role
from located
left join suspects on located.framework = suspects.framework and located.name = suspects.name;

create temp table built_tool_calls as
with in_order as (
    select
        rowid as row_key,
        trace_key,
        row_number() over turn - 1 as call_index,
        row_number() over (partition by model_key order by request_key) as request_index,
        (request_key is not null and lag(if(request_key is null, null, model_key)) over turn = model_key)
        or (depth = lag(depth) over turn and start_ns < max(end_ns) over peers) as is_parallel
    from judged_calls
    where role = 'tool'
    window
        turn as (partition by trace_key order by start_ns, request_key, span_key),
        peers as (
            partition by trace_key, depth order by start_ns, request_key, span_key
            rows between unbounded preceding and 1 preceding
        )
),

-- Sorting copies whole rows, so the long texts join afterwards.
ordered as (
    select
        judged_calls.*,
        stepped.* exclude (row_key, trace_key)
    from judged_calls
    inner join (
        select
            *,
            count(*) filter (is_parallel is not true) over (partition by trace_key order by call_index) - 1 as step
        from in_order
    ) as stepped on judged_calls.rowid = stepped.row_key
)

select
    slices.slice,
    slices.trace_id,
    ordered.trace_key,
    coalesce(ordered.own_span_id, md5(ordered.near_span_id || ordered.request_index)[:16]) as span_id,
    ordered.call_index::integer as call_index,
    ordered.step::integer as step,
    ordered.call_id,
    agent_ids.agent_id,
    agent_ids.agent,
    ordered.name,
    case
        when is_redacted(ordered.arguments) then null
        when ordered.arguments = '' then '{}'::json
        when json_valid(ordered.arguments) then json(ordered.arguments)
        else to_json(ordered.arguments)
    end as arguments,
    case
        when not ordered.uses_span then ordered.arguments <> '' and not json_valid(ordered.arguments)
        when not is_redacted(ordered.arguments) then false
    end as arguments_malformed,
    if(is_redacted(ordered.result), null, ordered.result) as result,
    ordered.start_ns,
    ordered.end_ns,
    case
        when declared_tools.name is not null then true
        when agent_ids.tools_complete and ordered.name is not null then false
    end as declared,
    -- A tool that does not exist has no span to fail.
    ordered.failed or (ordered.span_key is null and declared is false) as failed,
    coalesce(declared_tools.description, ordered.description) as description,
    coalesce(declared_tools.parameters, tool_schema(ordered.parameters)) as parameters
from ordered
inner join slices on ordered.trace_key = slices.trace_key
left join model_steps on ordered.model_key = model_steps.span_key
left join agent_ids
    on ordered.context_key = agent_ids.context_key
    and coalesce(model_steps.first_key, 0) = coalesce(agent_ids.first_key, 0)
left join declared_tools on agent_ids.tools_hash = declared_tools.tools_hash and ordered.name = declared_tools.name
