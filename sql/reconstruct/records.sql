-- built_records: one row per distinct record, with its span's final role.
-- `call_span_id` and `layer` tie a model's records to the outermost span of their request.
create temp view built_records as
with roles as (
    select
        layers.span_hash,
        case
            when layers.call_key <> layers.span_key or layers.role = 'step' then 'other'
            else coalesce(judged_calls.role, layers.role)
        end as role,
        if(layers.role = 'model', nodes.span_id, null) as call_span_id,
        layers.role = 'model' and nodes.is_indexed is true as is_indexed,
        layers.layer
    from layers
    inner join nodes on layers.call_key = nodes.span_key
    left join judged_calls on layers.span_key = judged_calls.span_key
)

select
    slices.slice,
    entries.record_id,
    coalesce(roles.role, if(classes.role = 'left_out', 'left_out', 'other')) as role,
    roles.call_span_id,
    roles.is_indexed,
    roles.layer
from entries
inner join slices on entries.trace_key = slices.trace_key
inner join classes on entries.class_key = classes.class_key
left join roles on entries.span_hash = roles.span_hash
