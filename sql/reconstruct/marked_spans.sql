-- marked_spans: one row per span, with the role that its own markers give it. The tree may change that.
create temp table marked_spans as
with kinds as (
    select
        coalesce(scope, '') as scope,
        markers,
        list(distinct coalesce(name, '')) as names
    from entries
    where kind = 'span'
    group by coalesce(scope, ''), markers
),

-- A pattern is compiled again for each row, so names, which can all differ, are matched last and only where needed.
candidates as (
    select
        kinds.scope,
        kinds.markers,
        unnest(kinds.names) as name,
        rules.name_pattern,
        rules.role,
        rules.priority
    from kinds
    inner join scopes on kinds.scope = scopes.scope
    inner join role_rules as rules
        on rules.framework in ('*', scopes.framework)
    where
        if(scopes.is_read, regexp_matches(kinds.markers, '(^| )(' || rules.marker_pattern || ')( |$)'), false)
),

ruled as (
    select
        scope,
        markers,
        name,
        arg_min(role, priority) as role
    from candidates
    where if(name_pattern = '.*', true, regexp_full_match(name, name_pattern))
    group by scope, markers, name
)

select
    entries.* exclude (kind, bytes, digest, scope),
    scopes.scope,
    scopes.framework,
    scopes.treatment,
    case
        when contains(entries.markers, 'invocation') and coalesce(ruled.role, 'other') in ('other', 'chain') then 'agent'
        when not scopes.is_read then 'left_out'
        else coalesce(ruled.role, 'other')
    end as role,
    false as is_stand_in
from entries
inner join scopes on coalesce(entries.scope, '') = scopes.scope
left join ruled
    on scopes.scope = ruled.scope and entries.markers = ruled.markers and coalesce(entries.name, '') = ruled.name
where entries.kind = 'span'
