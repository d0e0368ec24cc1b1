-- flat: one row per record that is written almost as CloudWatch does: other spellings of the keys, other forms of ids
-- and times, or objects inside strings. `record` holds the members between the context (see archives/contexts.py)
-- and the body. `resource` and `scope` are entries for contexts.sql.
with listed as (
    select
        file,
        position,
        members_of(record) as m
    from entries
),

picked as (
    select
        file,
        position,
        m,
        list_transform(
            [
                pick(m, 'context'),
                pick(m, 'status'),
                coalesce(pick(m, 'attributes'), pick(m, 'spanattributes')),
                coalesce(pick(m, 'events'), pick(m, 'spanevents')),
                pick(m, 'body'),
                pick(m, 'links')
            ],
            lambda encoded: unquoted(encoded)
        ) as nested,
        list_transform(
            [
                coalesce(pick(m, 'starttimeunixnano'), pick(m, 'starttime')),
                coalesce(pick(m, 'endtimeunixnano'), pick(m, 'endtime')),
                coalesce(pick(m, 'timeunixnano'), pick(m, 'timestamp')),
                coalesce(pick(m, 'observedtimeunixnano'), pick(m, 'observedtimestamp'))
            ],
            lambda encoded: nanoseconds(encoded)
        ) as times
    from listed
),

parts as (
    select
        file,
        position,
        m,
        coalesce(pick(m, 'traceid'), pick(m, 'contexttraceid')) as trace_id,
        coalesce(pick(m, 'spanid'), pick(m, 'contextspanid')) as span_id,
        from_json(nested[1], '{"trace_id": "json", "span_id": "json"}') as context,
        members_of(if(starts_with(nested[2], '{'), nested[2], '{"code":' || nested[2] || '}')) as status,
        nested[3] as attributes,
        from_json(nested[4], '["json"]')::varchar[] as events,
        nested[5] as body,
        nested[6] as links,
        times[1] as start_ns,
        times[2] as end_ns,
        times[3] as time_ns,
        times[4] as observed_ns
    from picked
),

-- Some dumps put a span's event records among its events. Those have a body.
written as (
    select
        * exclude (events, links),
        concat(
            coalesce(id_member('traceId', coalesce(trace_id, context.trace_id::varchar), 32), '"traceId":""'),
            ',' || id_member('spanId', coalesce(span_id, context.span_id::varchar), 16)
        ) as identity,
        list_transform(list_transform(events, lambda event: members_of(event)), lambda e: {
            'name': coalesce(pick(e, 'name'), pick(e, 'eventname'), '""'),
            'rest': concat(
                ',' || member('timeUnixNano', nanoseconds(coalesce(pick(e, 'timeunixnano'), pick(e, 'timestamp')))),
                ',"attributes":' || attribute_map(pick(e, 'attributes'))
            ),
            'body': pick(e, 'body')
        }) as events,
        -- Links in any other form, such as the SDK's, stay as they are.
        coalesce('[' || joined(list_transform(from_json(links, '["json"]')::varchar[], lambda link: list_transform(
            [members_of(link)],
            lambda l: if(pick(l, 'spanid') is null, link, span_link(
                pick(l, 'traceid'),
                pick(l, 'spanid'),
                pick(l, 'tracestate'),
                trim(pick(l, 'flags'), '"'),
                nullif(attribute_map(nullif(pick(l, 'attributes'), '[]')), '{}')
            ))
        )[1])) || ']', links) as links
    from parts
),

records as (
    select
        file,
        position,
        m.names is null as repeats_a_key,
        coalesce(not regexp_matches(attributes, '[{,]\s*"\w+\.[\w.]+":|"key":\s*"\w+\.'), false) as lacks_dots,
        unnest([concat(
            '{', member('resource', coalesce(pick(m, 'resourceattributes'), pick(m, 'resource'))), '}'
        )]) as resource,
        unnest([braced(concat_ws(
            ',',
            member('scope', scope_in(m)),
            member('name', pick(m, 'scopename')),
            member('version', pick(m, 'scopeversion'))
        ))]) as scope,
        unnest(list_prepend(
            {
                'head': concat(
                    identity,
                    ',' || id_member('parentSpanId', coalesce(pick(m, 'parentspanid'), pick(m, 'parentid')), 16),
                    ',' || member('name', coalesce(pick(m, 'name'), pick(m, 'spanname'))),
                    ',' || member('kind', span_kind(text_of(coalesce(pick(m, 'kind'), pick(m, 'spankind'))))),
                    ',' || coalesce(member('startTimeUnixNano', start_ns), member('timeUnixNano', time_ns)),
                    ',' || member('endTimeUnixNano', end_ns),
                    ',' || member('observedTimeUnixNano', observed_ns),
                    ',' || member('durationNano', pick(m, 'durationnano')),
                    ',' || member('service.name', pick(m, 'servicename')),
                    ',' || member('traceState', nullif(pick(m, 'tracestate'), '""')),
                    ',' || member('flags', pick(m, 'flags')),
                    ',' || member('severityNumber', pick(m, 'severitynumber')),
                    ',' || member('severityText', pick(m, 'severitytext')),
                    ',' || member('eventName', pick(m, 'eventname')),
                    ',' || member('droppedAttributesCount', pick(m, 'droppedattributescount')),
                    ',' || member('droppedEventsCount', pick(m, 'droppedeventscount')),
                    ',' || member('droppedLinksCount', pick(m, 'droppedlinkscount')),
                    ',"links":' || links,
                    case when start_ns is not null then ',"status":' || span_status(
                        text_of(coalesce(pick(status, 'code'), pick(status, 'statuscode'), pick(m, 'statuscode'))),
                        text_of(
                            coalesce(pick(status, 'message'), pick(status, 'description'), pick(m, 'statusmessage'))
                        )
                    ) end,
                    ',"attributes":', coalesce(attribute_map(attributes), '{}'),
                    ',"events":[' || joined(list_transform(
                        events,
                        lambda event: if(event.body is null, '{"name":' || event.name || event.rest || '}', null)
                    )) || ']'
                ),
                'body': body
            },
            list_transform(
                list_filter(events, lambda event: event.body is not null),
                lambda event: { 'head': identity || ',"eventName":' || event.name || event.rest, 'body': event.body }
            )
        )) as r
    from written
)

select
    file,
    position,
    resource,
    scope,
    r.head as record,
    concat(',"body":' || case
        when is_typed(r.body) then pending(r.body)
        -- A body kept as a map of strings.
        when regexp_matches(r.body, '^\{"(input|output)":"\{')
            then braced(joined(list_transform(
                json_keys(r.body),
                lambda side: to_json(side)::varchar || ':' || unquoted(json_extract(r.body, '/' || side)::varchar)
            )))
        else r.body
    end, '}') as body,
    lacks_dots,
    repeats_a_key
from records;
