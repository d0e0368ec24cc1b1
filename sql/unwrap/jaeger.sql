-- jaeger: one row per span of a trace as Jaeger exports it. Times are in microseconds.
-- Each process has a row before its spans, which states their `resource`: see archives/contexts.py.
with traces as (
    select
        row_number() over () as entry,
        file,
        position,
        from_json(record, replace('{
            "processes": "map(varchar, json)",
            "spans": [{
                "traceID": "json", "spanID": "json", "parentSpanID": "json", "operationName": "json",
                "startTime": "bigint", "duration": "bigint", "processID": "varchar", "process": "json",
                "references": [{"refType": "varchar", "traceID": "json", "spanID": "json"}],
                "tags": TAGS, "logs": [{"timestamp": "bigint", "fields": TAGS}]
            }]
        }', 'TAGS', '[{"key": "varchar", "value": "json"}]')) as t
    from entries
),

spans as (
    select
        entry,
        file,
        position,
        unnest(t.spans) as s
    from traces
),

processes as (
    select
        entry,
        file,
        position,
        unnest(map_entries(t.processes), recursive := true)
    from traces
),

placed as (
    select
        entry,
        file,
        position,
        s,
        coalesce(s.process::varchar, s.processid) as process_id,
        s.process,
        list_filter(s.references, lambda other: other.traceid is null or other.traceid = s.traceid) as relatives
    from spans
    where s is not null
    union all by name
    select
        entry,
        file,
        position,
        key as process_id,
        value as process
    from processes
),

ordered as (
    select
        *,
        row_number() over (partition by entry, process_id order by s is not null, s.starttime) as place,
        from_json(process, '{"serviceName": "json", "tags": [{"key": "varchar", "value": "json"}]}') as stated
    from placed
)

select
    file,
    position,
    case when place = 1 then '"resource":{"attributes":' || braced(concat_ws(
        ',', member('service.name', stated.servicename), jaeger_members(stated.tags, ['service.name'])
    )) || '},' end as resource,
    '' as scope,
    case when s is not null then concat_ws(
        ',',
        member('scope', braced(concat_ws(
            ',',
            member('name', coalesce(jaeger_tag(s.tags, 'otel.scope.name'), jaeger_tag(s.tags, 'otel.library.name'))),
            member('version', coalesce(
                jaeger_tag(s.tags, 'otel.scope.version'), jaeger_tag(s.tags, 'otel.library.version')
            ))
        ))),
        member('traceId', s.traceid),
        member('spanId', s.spanid),
        member('parentSpanId', coalesce(
            list_filter(relatives, lambda other: other.reftype = 'CHILD_OF')[1].spanid,
            relatives[1].spanid,
            s.parentspanid
        )),
        member('name', s.operationname),
        member('kind', span_kind(coalesce(text_of(jaeger_tag(s.tags, 'span.kind')), 'internal'))),
        member('startTimeUnixNano', s.starttime::hugeint * 1000),
        member('endTimeUnixNano', (s.starttime::hugeint + s.duration) * 1000),
        member('status', span_status(
            coalesce(
                text_of(jaeger_tag(s.tags, 'otel.status_code')),
                case when text_of(jaeger_tag(s.tags, 'error')) = 'true' then 'ERROR' end
            ),
            text_of(jaeger_tag(s.tags, 'otel.status_description'))
        )),
        member('attributes', concat('{', jaeger_members(s.tags, [
            'otel.scope.name', 'otel.scope.version', 'otel.library.name', 'otel.library.version', 'otel.status_code',
            'otel.status_description', 'span.kind', 'error'
        ]), '}')),
        case when len(s.logs) > 0 then '"events":[' || joined(list_transform(s.logs, lambda log: braced(concat_ws(
            ',',
            member('name', jaeger_tag(log.fields, 'event')),
            member('timeUnixNano', log.timestamp::hugeint * 1000),
            member('attributes', concat('{', jaeger_members(log.fields, ['event']), '}'))
        )))) || ']' end
    ) || '}' end as record
from ordered
order by entry, process_id, place;
