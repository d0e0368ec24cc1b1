-- tree: one row per span, with what encloses it. A tool starts afresh: what runs inside it has no agent or model yet.
--   owner_key  the nearest agent, or else tool, above the span
--   tool_key   the nearest tool at or above it
--   call_key   the outermost span of the same request or execution; `layer` counts the spans in between
create temp table tree as
with recursive walk as (
    select
        span_key,
        if(role = 'chain', 'agent', role) as role,
        null::integer as owner_key,
        if(role in ('agent', 'chain'), span_key, null) as agent_key,
        if(role = 'tool', span_key, null) as tool_key,
        if(role = 'model', span_key, null) as model_key,
        span_key as call_key,
        0 as layer,
        (role = 'tool')::integer as depth,
        if(role = 'tool', kind_hash, null) as tool_kind_hash,
        if(role = 'tool', tool_hash, null) as tool_hash
    from links
    where parent_key is null

    union all

    select
        span_key,
        role,
        coalesce(above_agent_key, above_tool_key) as owner_key,
        case when role = 'agent' then span_key when not starts_tool then above_agent_key end as agent_key,
        if(starts_tool, span_key, above_tool_key) as tool_key,
        case
            when role = 'model' then coalesce(above_model_key, span_key)
            when role not in ('agent', 'tool') then above_model_key
        end as model_key,
        case
            when role = 'model' then coalesce(above_model_key, span_key)
            when role = 'tool' and not starts_tool then above_tool_key
            else span_key
        end as call_key,
        case
            when role = 'agent' or starts_tool or (role = 'model' and above_model_key is null) then 0
            else layer + 1
        end as layer,
        depth + (starts_tool or role = 'guard')::integer as depth,
        if(starts_tool, kind_hash, above_kind_hash) as tool_kind_hash,
        if(starts_tool, tool_hash, above_tool_hash) as tool_hash
    from (
        select
            links.span_key,
            links.kind_hash,
            links.tool_hash,
            walk.agent_key as above_agent_key,
            walk.tool_key as above_tool_key,
            walk.model_key as above_model_key,
            walk.tool_kind_hash as above_kind_hash,
            walk.tool_hash as above_tool_hash,
            walk.layer,
            walk.depth,
            if(links.role = 'chain', if(walk.agent_key is null, 'agent', 'other'), links.role) as role,
            links.role = 'tool' and not (
                walk.tool_key is not null and walk.agent_key is null and walk.model_key is null
                and links.kind_hash <> walk.tool_kind_hash and coalesce(links.tool_hash = walk.tool_hash, true)
            ) as starts_tool
        from walk
        inner join links on walk.span_key = links.parent_key
    ) as children
)

select
    links.span_key,
    links.parent_key,
    -- Spans that name each other as parents are never reached.
    coalesce(walk.role, replace(links.role, 'chain', 'agent')) as role,
    links.role = 'chain' as is_chain,
    walk.owner_key,
    coalesce(walk.call_key, links.span_key) as call_key,
    if(walk.call_key <> links.span_key, walk.layer, 0) as layer,
    coalesce(walk.depth - (walk.role = 'tool')::integer, 0) as depth
from links
left join walk on links.span_key = walk.span_key
