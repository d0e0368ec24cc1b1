-- built_records: one row per distinct record, with its span's final role.
-- `call_span_id` and `layer` tie a model's records to the request that they belong to.
create temp view built_records as
with roles as (
    select
        numbered.trace_id,
        numbered.span_id,
        numbered.is_stand_in,
        case
            when tree.call_key <> tree.span_key or tree.role = 'step' then 'other'
            else coalesce(judged_calls.role, tree.role)
        end as role,
        if(tree.role = 'model', call.span_id, null) as call_span_id,
        tree.layer
    from numbered
    inner join tree on numbered.span_key = tree.span_key
    inner join numbered as call on tree.call_key = call.span_key
    left join judged_calls on numbered.span_key = judged_calls.span_key
)

select
    slices.slice,
    entries.record_id,
    entries.trace_id,
    entries.span_id,
    entries.kind,
    entries.parent_span_id,
    entries.name,
    entries.scope,
    entries.service,
    entries.start_ns,
    entries.end_ns,
    entries.status,
    roles.role,
    roles.call_span_id,
    roles.layer
from entries
inner join slices on entries.trace_id = slices.trace_id
left join roles on entries.trace_id = roles.trace_id and entries.span_id = roles.span_id
