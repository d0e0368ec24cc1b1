-- One row: the times that the staged records of some files cover.
select
    min(start_ns) as first_ns,
    max(end_ns) as last_ns
from staged_fields
where
    file_id in (select unnest(getvariable('file_ids')::bigint[]))
    and kind in ('span', 'content', 'event', 'result')
    and start_ns > 0
