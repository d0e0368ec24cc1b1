-- One row per kind of problem in the run's files.
with problems as (
    select
        path,
        unnest([
            { 'kind': 'file_damaged', 'count': (damage is not null)::bigint, 'detail': damage },
            { 'kind': 'result_cut', 'count': (truncation is not null)::bigint, 'detail': truncation },
            { 'kind': 'entries_rejected', 'count': rejected, 'detail': rejected_at[1] },
            { 'kind': 'runtime_logs', 'count': runtime_logs, 'detail': null },
            { 'kind': 'invocation_logs', 'count': invocation_logs, 'detail': null }
        ], recursive := true)
    from files
)

select
    kind,
    if(count(*) = 1, min(path), count(*) || ' files') as subject,
    sum(count)::bigint as count,
    min(concat_ws(': ', path, detail)) as example
from problems
where count > 0
group by kind
order by kind
