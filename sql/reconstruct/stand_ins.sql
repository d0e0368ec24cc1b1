-- stand_ins: one row per agent or model span of a trace that has log records but no such spans.
create temp table spanless_logs as
select
    entries.*,
    classes.name,
    classes.treatment
from entries
inner join classes on entries.class_key = classes.class_key
where
    entries.kind in ('content', 'event') and (classes.is_read or classes.treatment = 'client')
    and entries.trace_key not in (
        select spans.trace_key
        from entries as spans
        inner join classes as kinds on spans.class_key = kinds.class_key
        where spans.kind = 'span' and kinds.role in ('agent', 'chain', 'model', 'tool')
    )
    and entries.span_hash not in (
        select span_hash from entries
        where kind = 'span'
    );

create temp table stand_ins as
with outputs as (
    select
        record_id,
        json_text(record -> '$.body.output.messages[#-1].content') as output,
        json_text(record -> '$.body.output.messages[0].content') as first_output
    from staged_records
    where record_id in (
        select record_id from spanless_logs
        where kind = 'content'
    )
),

ruled as (
    select
        outputs.record_id,
        trim(try(outputs.output ->> '$[#-1].parts[#-1].content'), chr(10)) as words,
        case
            -- An agent repeats its model's answer, and may do so in the same shape.
            when words <> '' and words = lag(words ignore nulls) over trace then null
            else coalesce(record_role(outputs.output), record_role(outputs.first_output))
        end as role
    from outputs
    inner join spanless_logs as logs on outputs.record_id = logs.record_id
    window trace as (partition by logs.trace_key order by logs.start_ns, logs.span_hash)
),

each_span as (
    select
        logs.trace_key,
        logs.span_hash,
        arg_max(logs.record_id, (logs.input_tokens is not null, logs.bytes, logs.digest)) as record_id,
        arg_max(logs.class_key, (logs.input_tokens is not null, logs.bytes, logs.digest)) as class_key,
        min(logs.start_ns) as start_ns,
        max(logs.start_ns) as end_ns,
        bool_and(logs.treatment = 'client') as is_client,
        bool_or(logs.kind = 'content') as has_content,
        coalesce(min(ruled.role), if(
            bool_or(logs.name in ('gen_ai.choice', 'gen_ai.client.inference.operation.details')), 'model', null
        )) as ruled_role
    from spanless_logs as logs
    left join ruled on logs.record_id = ruled.record_id
    group by logs.trace_key, logs.span_hash
),

-- A record is written when its span ends, so the agent's is the last.
placed as (
    select
        *,
        arg_max(span_hash, (end_ns, span_hash)) filter (has_content and ruled_role is null) over trace as last_hash,
        max(end_ns) filter (has_content and ruled_role is null) over trace
        >= coalesce(max(end_ns) filter (ruled_role = 'model') over trace, 0) as has_agent,
        min(start_ns) over trace as first_ns,
        bool_or(ruled_role = 'model' and not is_client) over trace as has_own_models
    from each_span
    window trace as (partition by trace_key)
)

select
    record_id,
    trace_key,
    span_hash,
    class_key,
    if(has_agent and span_hash = last_hash, 'agent', 'model') as role,
    if(has_agent and role = 'model', last_hash, null) as parent_hash,
    if(role = 'agent', first_ns - 1, start_ns) as start_ns,
    end_ns,
    false as is_error,
    true as is_stand_in
from placed
where (has_agent and span_hash = last_hash) or (ruled_role = 'model' and not (is_client and has_own_models is true))
