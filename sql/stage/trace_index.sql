-- trace_index: one row per trace, file and part of a batch.
select
    trace_id,
    file_id,
    getvariable('batch') as batch,
    part,
    min(start_ns) filter (kind = 'span') as first_span_ns,
    min(start_ns) filter (start_ns > 0) as first_record_ns,
    -- DuckDB works on 2,048 rows at a time whatever their size, so a large record needs memory out of proportion.
    sum(bytes::bigint * least(1 + bytes // 24000, 8))::bigint as bytes
from fields
where kind in ('span', 'content', 'event', 'result')
group by trace_id, file_id, part
