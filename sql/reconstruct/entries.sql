-- slices: one row per trace to build. fields: one row per staged record of those traces.
create temp table slices as
select distinct
    trace_key,
    trace_id,
    slice
from members;

create temp view fields as
select staged_fields.*
from staged_fields
semi join members on staged_fields.trace_key = members.trace_key and staged_fields.file_id = members.file_id
where staged_fields.kind in ('span', 'content', 'event', 'result');

-- entries: one row per distinct record, with only what the tree needs. Of two copies of a span, the fuller is kept.
create temp table entries as
select
    record_id,
    kind,
    trace_key,
    span_hash,
    parent_hash,
    class_key,
    if(tool_name is null, null, hash(tool_name)) as tool_hash,
    start_ns,
    end_ns,
    input_tokens,
    status = 'ERROR' as is_error,
    if(is_error, error, null) as error,
    has_result,
    kind = 'event' and name like 'gen_ai.%.message' as is_history,
    hash(span_hash, kind, if(kind in ('span', 'content'), 0, digest)) as identity,
    bytes,
    digest
from fields;

delete from entries
where record_id in (
    select record_id
    from entries
    where identity in (
        select identity from entries
        group by identity
        having count(*) > 1
    )
    qualify row_number() over (partition by identity order by bytes desc, digest) > 1
)
