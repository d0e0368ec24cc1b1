-- shapes: one row per entry, in order, saying what it is. `container` names a file that holds such entries.
with keyed as (
    select
        record,
        is_plain,
        try(json_keys(record)) as keys,
        list_transform(keys, lambda key: folded(key)) as names
    from entries
),

shaped as (
    select
        keys,
        case
            when keys is null then 'broken'
            when regexp_matches(record, '^\s*\[') then 'array'
            when list_contains(keys, '@message') then 'row'
            -- A table may copy a record's ids and times into columns beside it.
            when
                list_has_any(keys, ['message', 'cwl__message']) and not list_has_any(names, ['attributes', 'body'])
                and regexp_matches(record, 'message":\s*"\{')
                then 'row'
            when is_plain and list_has_all(keys, ['traceId', 'attributes']) then 'record'
            when
                list_has_any(names, [
                    'resourcespans', 'resourcelogs', 'scopespans', 'scopelogs', 'instrumentationlibraryspans',
                    'instrumentationlibrarylogs'
                ])
                then 'otlp'
            when list_contains(keys, 'batches') and regexp_matches(record, '"(scope|instrumentationLibrary)Spans"')
                then 'otlp'
            when
                list_contains(keys, 'resource') and list_has_any(names, ['spans', 'logrecords'])
                and regexp_matches(record, '"attributes":\s*\[')
                then 'otlp'
            -- Their exemplars name spans, and are none.
            when list_has_any(names, ['resourcemetrics', 'resourceprofiles']) then 'record'
            when list_has_all(keys, ['traceID', 'spans']) then 'jaeger'
            when list_has_any(keys, ['resource_arn', 'schemaType']) then 'record'
            when
                (list_has_any(names, ['traceid', 'contexttraceid']) or list_has_all(names, ['context', 'starttime']))
                and (
                    list_has_any(names, ['starttimeunixnano', 'timeunixnano'])
                    -- An application's log may name its trace, and have any of these.
                    or list_has_any(names, ['starttime', 'body', 'attributes'])
                    and list_has_any(names, ['spanid', 'contextspanid', 'context', 'spanname'])
                )
                and not list_contains(keys, 'spans')
                then if(list_has_any(keys, ['traceid', 'starttimeunixnano', 'timeunixnano']), 'lowered', 'flat')
            when list_has_any(keys, ['timeunixnano', 'starttimeunixnano']) then 'lowered'
            when list_has_any(keys, ['timeUnixNano', 'startTimeUnixNano']) then 'record'
            when list_contains(keys, 'logEvents') and regexp_matches(record, '"logEvents":\s*\[') then 'envelope'
            when list_contains(keys, 'logevents') and regexp_matches(record, '"logevents":\s*\[')
                then 'lowered_envelope'
            -- By Firehose's other keys, or by how gzip and JSON start in base64.
            when
                list_contains(keys, 'rawData') and (
                    list_has_any(keys, ['attemptsMade', 'errorCode', 'lastErrorCode'])
                    or regexp_matches(record, '"rawData":\s*"(H4sI|eyJ)')
                )
                then 'failure'
            when list_has_any(keys, ['message', 'cwl__message']) then 'row'
            when
                list_contains(keys, 'results')
                and regexp_matches(record, '"results":\s*\[\s*(\]|\[\s*\{\s*"(field|value)")')
                then 'query_page'
            when list_contains(keys, 'events') and regexp_matches(record, '"events":\s*\[\s*(\]|\{[^{]*"message":)')
                then 'event_page'
            when list_contains(keys, '@timestamp') and not is_telemetry(record) then 'row'
            when is_telemetry(record) then 'holder'
            else 'record'
        end as shape
    from keyed
)

select
    shape,
    case
        when shape = 'otlp' then if(list_contains(keys, 'batches'), 'tempo', 'otlp-json')
        when shape = 'jaeger' then 'jaeger'
        when shape in ('flat', 'lowered') and not list_contains(keys, 'traceId') then 'span-dump'
        when shape = 'envelope' then 'firehose'
        when shape = 'failure' then 'firehose-errors'
        when shape = 'query_page' or list_contains(keys, '@message') then 'logs-insights'
        when shape = 'event_page' then 'log-events'
        when list_has_any(keys, ['evaluationInput', 'sessionSpans']) then 'evaluate-request'
    end as container,
    list_contains(keys, '@message') as is_query_row
from shaped;
