-- node_records: one row per record of a node.
create temp table node_records as
select
    entries.record_id,
    layers.call_key as span_key,
    layers.role,
    layers.layer,
    entries.start_ns as time_ns,
    entries.has_result,
    entries.is_history
from entries
inner join layers on entries.span_hash = layers.span_hash
where entries.kind <> 'result' and layers.role <> 'handoff';

-- tool_steps: one row per tool execution or handoff, with the model request before it under the same agent.
create temp table tool_steps as
with in_order as (
    select
        span_key,
        role,
        failed,
        framework,
        tool_name,
        context_key,
        max(if(role = 'model', span_key, null)) over (partition by context_key order by span_key) as model_key
    from nodes
    where role in ('model', 'tool', 'handoff')
)

select
    *,
    tool_name is null or span_key = min(span_key) over (partition by context_key, tool_name) as is_first_use
from in_order
where role <> 'model';

-- request_steps: one row per model request. Inputs repeat the history, so one is read only where it can hold news: at
-- an agent's start, after a possible handoff, or after a call whose result nothing else recorded.
create temp table request_steps as
with suspects as (
    select
        names.framework,
        names.tool_name
    from (select distinct framework, tool_name from tool_steps) as names
    inner join false_tool_rules as rules on names.framework = rules.framework
    where regexp_full_match(names.tool_name, rules.name_pattern)
),

executed as (
    select
        tool_steps.model_key,
        count(*) as span_count,
        bool_or(tool_steps.is_first_use) as has_first_use,
        bool_and(
            tool_steps.role = 'tool' and not tool_steps.failed and suspects.tool_name is null
            and tool_steps.span_key in (
                select span_key from node_records
                where has_result
            )
        ) as is_settled
    from tool_steps
    left join suspects on tool_steps.framework = suspects.framework and tool_steps.tool_name = suspects.tool_name
    group by tool_steps.model_key
)

select
    nodes.span_key,
    nodes.context_key,
    nodes.has_dropped,
    coalesce(executed.span_count, 0) as span_count,
    lead(nodes.span_key) over context as next_key,
    lag(executed.is_settled) over context is not true as reads_input,
    -- Tools can be added during a turn, so the list is read again whenever a new one is called.
    reads_input or executed.has_first_use is true as reads_tools,
    -- How many of the input's last messages matter. NULL is all: calls without spans can be any number.
    if(lag(nodes.span_key) over context is null, 6, 2 * lag(executed.span_count) over context + 4) as tail
from nodes
left join executed on nodes.span_key = executed.model_key
where nodes.role = 'model'
window context as (partition by nodes.context_key order by nodes.span_key)
