-- shapes: one row per entry, in order, saying what it is. `container` names a file that holds such entries.
with keyed as (
    select
        record,
        try(json_keys(record)) as keys
    from entries
),

shaped as (
    select
        case
            when keys is null then 'broken'
            when regexp_matches(record, '^\s*\[') then 'array'
            when list_has_any(keys, ['resourceSpans', 'resourceLogs', 'batches']) then 'otlp'
            when list_contains(keys, 'logEvents') then 'envelope'
            else 'record'
        end as shape
    from keyed
)

select
    shape,
    case shape when 'otlp' then 'otlp-json' when 'envelope' then 'firehose' end as container
from shaped;
