-- classes: one row per scope, markers and name seen, with the role that the rules give it. The tree may change that.
-- `treatment` is as in rules/scopes.sql, or `unknown`.
create temp table classes as
with seen as (
    select
        class_key,
        coalesce(any_value(scope), '') as scope,
        any_value(markers) as markers,
        coalesce(any_value(name), '') as name,
        bool_or(scope = service and scope = provider) as is_named_for_service
    from fields
    group by class_key
),

seen_scopes as (
    select
        scope,
        -- Strands for TypeScript names its scope, and its `gen_ai.system`, after the service.
        if(bool_or(is_named_for_service), 'strands-agents', scope) as known_as
    from seen
    group by scope
),

ruled_scopes as (
    select
        seen_scopes.scope,
        arg_min_null(rules.framework, rules.priority) as framework,
        coalesce(arg_min(rules.treatment, rules.priority), 'unknown') as treatment
    from seen_scopes
    left join scope_rules as rules on regexp_full_match(seen_scopes.known_as, rules.scope_pattern)
    group by seen_scopes.scope
),

scopes as (
    select
        scope,
        coalesce(framework, nullif(regexp_replace(scope, '^.*instrumentation[.-]', ''), '')) as framework,
        treatment,
        treatment in ('framework', 'library')
        or coalesce(regexp_full_match(scope, getvariable('admitted_scopes')::varchar), false) as is_read
    from ruled_scopes
),

-- A pattern is compiled again for each row, so names, which can all differ, are matched last and only where needed.
candidates as (
    select
        kinds.scope,
        kinds.markers,
        rules.name_pattern,
        rules.role,
        rules.priority
    from (select distinct scope, markers from seen) as kinds
    inner join scopes on kinds.scope = scopes.scope
    inner join role_rules as rules on rules.framework in ('*', scopes.framework)
    where scopes.is_read and regexp_matches(
        kinds.markers || ' scope=' || replace(kinds.scope, ' ', '_'), '(^| )(' || rules.marker_pattern || ')( |$)'
    )
),

ruled as (
    select
        seen.class_key,
        arg_min(candidates.role, candidates.priority) as role
    from seen
    inner join candidates on seen.scope = candidates.scope and seen.markers = candidates.markers
    where if(candidates.name_pattern = '.*', true, regexp_full_match(seen.name, candidates.name_pattern))
    group by seen.class_key
)

select
    seen.class_key,
    seen.markers,
    seen.name,
    scopes.*,
    hash(scopes.scope) as scope_key,
    scopes.scope in (select scope from flat_scopes) as is_flat,
    case
        when contains(seen.markers, 'invocation') and coalesce(ruled.role, 'other') in ('other', 'chain') then 'agent'
        when not scopes.is_read then 'left_out'
        else coalesce(ruled.role, 'other')
    end as role
from seen
inner join scopes on seen.scope = scopes.scope
left join ruled on seen.class_key = ruled.class_key
