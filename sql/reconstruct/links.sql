-- numbered: one row per span. `span_key` counts them in order of starting, trace by trace.
create temp table numbered as
with spans as (
    select
        entries.* exclude (kind, is_history, identity, bytes, digest),
        classes.role,
        false as is_stand_in
    from entries
    inner join classes on entries.class_key = classes.class_key
    where entries.kind = 'span'
    union all by name
    select * from stand_ins
)

select
    row_number() over (
        order by trace_key, start_ns, end_ns > start_ns, end_ns desc, role = 'tool', span_hash
    )::integer as span_key,
    *
from spans;

-- links: one row per span, with its parent's key.
-- Some instrumentations hang a span in the wrong place; such a span is given the parent that it ran inside.
create temp table links as
with recorded as (
    select
        child.span_key,
        child.trace_key,
        child.role,
        child.class_key,
        classes.scope_key,
        classes.is_flat,
        child.tool_hash,
        child.start_ns,
        child.end_ns,
        child.input_tokens,
        nullif(parent.span_key, child.span_key) as parent_key,
        parent.role as parent_role,
        parent.parent_hash as grandparent_hash,
        child.parent_hash
    from numbered as child
    inner join classes on child.class_key = classes.class_key
    left join numbered as parent on child.parent_hash = parent.span_hash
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
    group by parent_key, scope_key
    having count(*) > 1
),

doubly_recorded as (
    select * from models
    where trace_key in (
        select trace_key from models
        group by trace_key
        having min(scope_key) <> max(scope_key)
    ) and span_key not in (select span_key from wrappers)
),

flat as (
    select * from recorded
    where is_flat and role <> 'other'
),

adopted as (
    -- A second library's record of the same request.
    select
        later.span_key,
        earlier.span_key as parent_key
    from doubly_recorded as later
    inner join doubly_recorded as earlier on later.trace_key = earlier.trace_key
    where
        later.parent_role is distinct from 'model' and later.scope_key <> earlier.scope_key
        and later.span_key > earlier.span_key and later.start_ns < earlier.end_ns
        and coalesce(later.input_tokens = earlier.input_tokens, later.end_ns <= earlier.end_ns)
    union all
    -- A sub-agent filed beside the agent whose tool ran it.
    select
        agents.span_key,
        tools.span_key as parent_key
    from recorded as agents
    inner join recorded as tools on agents.parent_hash = tools.grandparent_hash
    where
        agents.role = 'agent' and tools.role = 'tool' and tools.parent_role = 'agent'
        and tools.parent_key <> agents.span_key and agents.start_ns > tools.start_ns and agents.end_ns <= tools.end_ns
    union all
    select
        inside.span_key,
        around.span_key as parent_key
    from flat as inside
    inner join flat as around on inside.trace_key = around.trace_key
    where
        around.span_key < inside.span_key and inside.start_ns < around.end_ns
        and around.role = if(inside.role = 'agent', 'tool', 'agent')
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
    recorded.class_key as kind_hash,
    recorded.tool_hash
from recorded
left join new_parents on recorded.span_key = new_parents.span_key
left join wrappers on recorded.span_key = wrappers.span_key
