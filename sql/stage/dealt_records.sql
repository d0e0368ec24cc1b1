-- dealt_records: one row per record of a batch that is to be built, with its typed fields and its group of slices.
with wanted as (
    select
        members.slice_group,
        staged_fields.*
    from staged_fields
    inner join members on staged_fields.trace_key = members.trace_key and staged_fields.file_id = members.file_id
)

select
    wanted.*,
    staged_records.record
from staged_records
inner join wanted on staged_records.record_id = wanted.record_id
