-- scopes: one row per instrumentation scope seen. `treatment` is as in rules/scopes.sql, or `unknown`.
create temp table scopes as
with seen as (
    select
        coalesce(scope, '') as scope,
        -- Strands for TypeScript names its scope, and its `gen_ai.system`, after the service.
        if(bool_or(scope = service and scope = provider), 'strands-agents', any_value(coalesce(scope, ''))) as known_as
    from entries
    group by coalesce(scope, '')
),

ruled as (
    select
        seen.scope,
        arg_min_null(rules.framework, rules.priority) as framework,
        coalesce(arg_min(rules.treatment, rules.priority), 'unknown') as treatment
    from seen
    left join scope_rules as rules on regexp_full_match(seen.known_as, rules.scope_pattern)
    group by seen.scope
)

select
    scope,
    coalesce(framework, nullif(regexp_replace(scope, '^.*instrumentation[.-]', ''), '')) as framework,
    treatment,
    treatment in ('framework', 'library')
    or coalesce(regexp_full_match(scope, getvariable('admitted_scopes')::varchar), false) as is_read
from ruled
