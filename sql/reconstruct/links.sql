-- links: one row per span, numbered in order of starting, with its parent's number.
-- Some instrumentations hang a span in the wrong place; such a span is given the parent that it ran inside.
create temp table numbered as
select
    row_number() over (
        order by trace_id, start_ns, end_ns > start_ns, end_ns desc, role = 'tool', span_id
    )::integer as span_key,
    *
from marked_spans;

drop table marked_spans;

create temp table links as
with recorded as (
    select
        child.span_key,
        child.trace_id,
        child.role,
        child.scope,
        child.name,
        child.tool_name,
        child.start_ns,
        child.end_ns,
        child.input_tokens,
        nullif(parent.span_key, child.span_key) as parent_key,
        parent.role as parent_role,
        parent.parent_span_id as grandparent_span_id,
        child.parent_span_id
    from numbered as child
    left join numbered as parent on child.trace_id = parent.trace_id and child.parent_span_id = parent.span_id
),

models as (
    select * from recorded
    where role = 'model'
),

-- A model span around several requests is a wrapper, such as a retry.
wrappers as (
    select distinct parent_key as span_key
    from models
    where parent_role = 'model' and input_tokens is not null
    group by parent_key, scope
    having count(*) > 1
),

doubly_recorded as (
    select * from models
    where trace_id in (
        select trace_id from models
        group by trace_id
        having min(scope) <> max(scope)
    ) and span_key not in (select span_key from wrappers)
),

flat as (
    select * from recorded
    where role <> 'other' and scope in (select scope from flat_scopes)
),

adopted as (
    -- A second library's record of the same request.
    select
        later.span_key,
        max(earlier.span_key) as parent_key
    from doubly_recorded as later
    inner join doubly_recorded as earlier on later.trace_id = earlier.trace_id
    where
        later.parent_role is distinct from 'model' and later.scope <> earlier.scope
        and later.span_key > earlier.span_key and later.start_ns < earlier.end_ns
        and coalesce(later.input_tokens = earlier.input_tokens, later.end_ns <= earlier.end_ns)
    group by later.span_key
    union all
    -- A sub-agent filed beside the agent whose tool ran it.
    select
        agents.span_key,
        max(tools.span_key) as parent_key
    from recorded as agents
    inner join recorded as tools
        on agents.trace_id = tools.trace_id and agents.parent_span_id = tools.grandparent_span_id
    where
        agents.role = 'agent' and tools.role = 'tool' and tools.parent_role = 'agent'
        and tools.parent_key <> agents.span_key and agents.start_ns > tools.start_ns and agents.end_ns <= tools.end_ns
    group by agents.span_key
    union all
    select
        inside.span_key,
        max(around.span_key) as parent_key
    from flat as inside
    inner join flat as around on inside.trace_id = around.trace_id
    where
        around.span_key < inside.span_key and inside.start_ns < around.end_ns
        and around.role = if(inside.role = 'agent', 'tool', 'agent')
    group by inside.span_key
),

new_parents as (
    select
        span_key,
        max(parent_key) as parent_key
    from adopted
    group by span_key
)

select
    recorded.span_key,
    coalesce(new_parents.parent_key, recorded.parent_key) as parent_key,
    if(wrappers.span_key is null, recorded.role, 'other') as role,
    hash(recorded.scope, recorded.name) as kind_hash,
    if(recorded.tool_name is null, null, hash(recorded.tool_name)) as tool_hash
from recorded
left join new_parents on recorded.span_key = new_parents.span_key
left join wrappers on recorded.span_key = wrappers.span_key
