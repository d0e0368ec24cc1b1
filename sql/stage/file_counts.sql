-- file_counts: one row per file of a batch that has entries.
with explained as (
    select
        file_id,
        position,
        kind,
        case kind
            when 'broken' then 'not valid JSON'
            when 'span_without_id' then 'a span without a trace id or span id'
            when 'span_without_start' then 'a span without a start time'
        end as fault
    from fields
)

select
    file_id,
    count(*) filter (kind in ('span', 'content', 'event', 'result')) as records,
    count(fault) as rejected,
    count(*) - records - rejected as skipped,
    min_by('line ' || position || ': ' || fault, position, 5) filter (fault is not null) as rejected_at,
    count(*) filter (kind = 'runtime_log') as runtime_logs,
    count(*) filter (kind = 'invocation_log') as invocation_logs
from explained
group by file_id
