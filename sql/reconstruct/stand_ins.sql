-- Adds to marked_spans a stand-in for each agent or model span of a trace that has log records but no such spans.
insert into marked_spans by name
with logs as (
    select
        entries.* exclude (scope),
        scopes.scope,
        scopes.framework,
        scopes.treatment
    from entries
    inner join scopes on coalesce(entries.scope, '') = scopes.scope
    anti join (
        select trace_id from marked_spans
        where role in ('agent', 'chain', 'model', 'tool')
    ) as active on entries.trace_id = active.trace_id
    anti join marked_spans on entries.trace_id = marked_spans.trace_id and entries.span_id = marked_spans.span_id
    where entries.kind in ('content', 'event') and (scopes.is_read or scopes.treatment = 'client')
),

outputs as (
    select
        record_id,
        json_text(record -> '$.body.output.messages[#-1].content') as output
    from staged_records
    semi join (
        select record_id from logs
        where kind = 'content'
    ) as wanted using (record_id)
),

ruled as (
    select
        outputs.record_id,
        arg_min(rules.role, rules.priority) as role
    from outputs
    inner join record_role_rules as rules on regexp_matches(outputs.output, rules.output_pattern)
    group by outputs.record_id
),

each_span as (
    select
        logs.trace_id,
        logs.span_id,
        min(logs.start_ns) as start_ns,
        max(logs.start_ns) as end_ns,
        min(logs.scope) as scope,
        arg_min(logs.framework, logs.scope) as framework,
        arg_min(logs.treatment, logs.scope) as treatment,
        min(logs.service) as service,
        max(logs.input_tokens) as input_tokens,
        max(logs.output_tokens) as output_tokens,
        min(logs.model) as model,
        min(logs.provider) as provider,
        bool_or(logs.kind = 'content') as has_content,
        coalesce(min(ruled.role), if(
            bool_or(logs.name in ('gen_ai.choice', 'gen_ai.client.inference.operation.details')), 'model', null
        )) as ruled_role
    from logs
    left join ruled on logs.record_id = ruled.record_id
    group by logs.trace_id, logs.span_id
),

placed as (
    select
        *,
        arg_max(span_id, (end_ns, span_id)) filter (has_content and ruled_role is null) over trace as last_span_id,
        max(end_ns) filter (has_content and ruled_role is null) over trace
        >= coalesce(max(end_ns) filter (ruled_role = 'model') over trace, 0) as has_agent,
        min(start_ns) over trace as first_ns,
        bool_or(ruled_role = 'model' and treatment <> 'client') over trace as has_own_models
    from each_span
    window trace as (partition by trace_id)
)

select
    trace_id,
    span_id,
    if(has_agent and span_id = last_span_id, 'agent', 'model') as role,
    if(has_agent and role = 'model', last_span_id, null) as parent_span_id,
    if(role = 'agent', first_ns - 1, start_ns) as start_ns,
    end_ns,
    scope,
    framework,
    treatment,
    service,
    input_tokens,
    output_tokens,
    model,
    provider,
    'UNSET' as status,
    true as is_stand_in
from placed
where
    (has_agent and span_id = last_span_id)
    or (ruled_role = 'model' and not (treatment = 'client' and coalesce(has_own_models, false)))
