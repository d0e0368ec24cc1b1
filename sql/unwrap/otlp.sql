-- otlp: one row per item of otlp_items that keeps to the specification, as archives/strict_otlp.py tells.
with parsed as (
    select
        file,
        position,
        context,
        from_json(record, replace(replace('{
            "traceId": "json", "spanId": "json", "parentSpanId": "json", "flags": "bigint", "name": "json",
            "kind": "varchar", "startTimeUnixNano": "bigint", "endTimeUnixNano": "bigint", "timeUnixNano": "bigint",
            "observedTimeUnixNano": "bigint", "severityNumber": "json", "severityText": "json", "eventName": "json",
            "droppedAttributesCount": "bigint", "droppedEventsCount": "bigint", "droppedLinksCount": "bigint",
            "traceState": "json", "status": {"code": "varchar", "message": "varchar"},
            "body": VALUE, "attributes": ATTRIBUTES,
            "events": [{"name": "json", "timeUnixNano": "bigint", "attributes": ATTRIBUTES}],
            "links": [{
                "traceId": "json", "spanId": "json", "traceState": "json", "flags": "bigint", "attributes": "json"
            }]
        }', 'VALUE', otlp_value_shape()), 'ATTRIBUTES', otlp_attributes_shape())) as i
    from entries
)

select
    file,
    position,
    concat(
        '{', context,
        '"traceId":', coalesce(i.traceid::varchar, '""'),
        ',' || member('spanId', i.spanid),
        ',' || member('parentSpanId', nullif(i.parentspanid::varchar, '""')),
        ',' || member('traceState', nullif(i.tracestate::varchar, '""')),
        ',' || member('flags', i.flags),
        ',' || member('name', i.name),
        ',' || member('kind', span_kind(i.kind)),
        ',' || member('startTimeUnixNano', i.starttimeunixnano),
        ',' || member('endTimeUnixNano', i.endtimeunixnano),
        ',' || member('timeUnixNano', i.timeunixnano),
        ',' || member('observedTimeUnixNano', i.observedtimeunixnano),
        ',' || member('severityNumber', i.severitynumber),
        ',' || member('severityText', i.severitytext),
        ',' || member('eventName', i.eventname),
        ',' || member('droppedAttributesCount', nullif(i.droppedattributescount, 0)),
        ',' || member('droppedEventsCount', nullif(i.droppedeventscount, 0)),
        ',' || member('droppedLinksCount', nullif(i.droppedlinkscount, 0)),
        case when i.starttimeunixnano is not null then ',"status":' || span_status(i.status.code, i.status.message) end,
        ',"links":[' || joined(list_transform(i.links, lambda link: span_link(
            link.traceid,
            link.spanid,
            link.tracestate::varchar,
            link.flags,
            pending_map(nullif(link.attributes::varchar, '[]'))
        ))) || ']',
        case when i.body is not null then ',"body":' || otlp_value(i.body) end,
        ',"attributes":', otlp_attributes(i.attributes),
        case
            when len(i.events) > 0
                then concat(',"events":[', joined(list_transform(i.events, lambda event: concat(
                    '{', member('name', event.name) || ',', member('timeUnixNano', event.timeunixnano) || ',',
                    '"attributes":', otlp_attributes(event.attributes), '}'
                ))), ']')
        end,
        '}'
    ) as record
from parsed;
