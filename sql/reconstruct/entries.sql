-- entries: one row per distinct record of the slices' traces. Of two copies of a span, the fuller one is kept.
create temp table all_entries as
select fields.* exclude (file_id, position, part)
from staged_fields as fields
semi join members on fields.trace_id = members.trace_id and fields.file_id = members.file_id
where fields.kind in ('span', 'content', 'event', 'result');

create temp table repeats as
with identified as (
    select
        record_id,
        bytes,
        digest,
        trace_id,
        span_id,
        kind,
        if(kind in ('span', 'content'), 0, digest) as variant
    from all_entries
),

repeated as (
    select
        trace_id,
        span_id,
        kind,
        variant
    from identified
    group by trace_id, span_id, kind, variant
    having count(*) > 1
)

select identified.record_id
from identified
semi join repeated on identified.trace_id = repeated.trace_id and identified.variant = repeated.variant
    and identified.kind = repeated.kind and identified.span_id is not distinct from repeated.span_id
qualify row_number() over (partition by trace_id, span_id, kind, variant order by bytes desc, digest) > 1;

delete from all_entries
where record_id in (select record_id from repeats);

alter table all_entries rename to entries;

create temp table slices as
select distinct
    trace_id,
    slice
from members
