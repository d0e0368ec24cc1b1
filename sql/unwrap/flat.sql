-- flat: one row per record that is written almost as CloudWatch does: other spellings of the keys, other forms of ids
-- and times, or objects inside strings. The body is kept apart, and `record` ends where it goes.
with listed as (
    select
        file,
        position,
        members_of(record) as m
    from entries
),

nested as (
    select
        file,
        position,
        m,
        members_of(unquoted(pick(m, ['context']))) as context,
        members_of(unquoted(pick(m, ['scope', 'instrumentationscope', 'instrumentationlibrary']))) as scope,
        unquoted(pick(m, ['status'])) as status_text,
        members_of(status_text) as status,
        unquoted(pick(m, ['resource'])) as resource,
        attribute_map(pick(m, ['attributes', 'spanattributes'])) as attributes,
        list_transform(
            from_json(unquoted(pick(m, ['events', 'spanevents'])), '["json"]'), lambda event: members_of(unquoted(event))
        ) as events,
        nanoseconds(pick(m, ['starttimeunixnano', 'starttime'])) as start_ns
    from listed
),

shared as (
    select
        *,
        concat_ws(
            ',',
            '"resource":{"attributes":' || coalesce(
                attribute_map(coalesce(
                    pick(m, ['resourceattributes']), nullif(json_extract(resource, '$.attributes')::varchar, 'null'), resource
                )),
                '{}'
            ) || '}',
            member('scope', braced(concat_ws(
                ',',
                member('name', coalesce(pick(scope, ['name']), pick(m, ['scopename']))),
                member('version', coalesce(pick(scope, ['version']), pick(m, ['scopeversion'])))
            ))),
            id_member('traceId', pick(m || coalesce(context, []), ['traceid', 'contexttraceid']), 32),
            id_member('spanId', pick(m || coalesce(context, []), ['spanid', 'contextspanid']), 16)
        ) as identity
    from nested
),

-- Some dumps put a span's event records among its events. Those have a body.
records as (
    select
        file,
        position,
        attributes,
        unnest(list_prepend(
            {
                'head': concat_ws(
                    ',',
                    identity,
                    id_member('parentSpanId', pick(m, ['parentspanid', 'parentid']), 16),
                    member('name', pick(m, ['name', 'spanname'])),
                    member('kind', span_kind(text_of(pick(m, ['kind', 'spankind'])))),
                    member('startTimeUnixNano', start_ns),
                    member('endTimeUnixNano', nanoseconds(pick(m, ['endtimeunixnano', 'endtime']))),
                    member('durationNano', pick(m, ['durationnano'])),
                    case when start_ns is null then member('timeUnixNano', nanoseconds(
                        coalesce(pick(m, ['timeunixnano']), pick(m, ['timestamp']))
                    )) end,
                    member('observedTimeUnixNano', nanoseconds(pick(m, ['observedtimeunixnano', 'observedtimestamp']))),
                    member('service.name', pick(m, ['servicename'])),
                    member('flags', pick(m, ['flags'])),
                    member('severityNumber', pick(m, ['severitynumber'])),
                    member('severityText', pick(m, ['severitytext'])),
                    member('eventName', pick(m, ['eventname'])),
                    member('droppedAttributesCount', pick(m, ['droppedattributescount'])),
                    member('droppedEventsCount', pick(m, ['droppedeventscount'])),
                    member('links', unquoted(pick(m, ['links']))),
                    case when start_ns is not null then member('status', span_status(
                        text_of(coalesce(
                            pick(status, ['code', 'statuscode']), pick(m, ['statuscode']), if(status is null, status_text, null)
                        )),
                        text_of(coalesce(pick(status, ['message', 'description']), pick(m, ['statusmessage'])))
                    )) end,
                    member('attributes', attributes),
                    '"events":[' || nullif(array_to_string(
                        list_transform(
                            list_filter(events, lambda event: pick(event, ['body']) is null),
                            lambda event: braced(concat_ws(
                                ',',
                                member('name', pick(event, ['name', 'eventname'])),
                                member('timeUnixNano', nanoseconds(pick(event, ['timeunixnano', 'timestamp', 'time']))),
                                member('attributes', attribute_map(pick(event, ['attributes'])))
                            ))
                        ),
                        ','
                    ), '') || ']'
                ),
                'body': pick(m, ['body'])
            },
            list_transform(list_filter(events, lambda event: pick(event, ['body']) is not null), lambda event: {
                'head': concat_ws(
                    ',',
                    identity,
                    member('eventName', pick(event, ['name', 'eventname'])),
                    member('timeUnixNano', nanoseconds(pick(event, ['timeunixnano', 'timestamp', 'time']))),
                    member('attributes', attribute_map(pick(event, ['attributes'])))
                ),
                'body': pick(event, ['body'])
            })
        )) as r
    from shared
),

bodies as (
    select
        file,
        position,
        '{' || r.head as record,
        unquoted(r.body) as plain_body,
        not regexp_matches(attributes, '[{,]"\w+\.[\w.]+":|"key":"\w+\.') as lacks_dots
    from records
)

select
    file,
    position,
    record,
    concat(',"body":' || case
        when regexp_matches(plain_body, '(?i)^\{"(string|kvlist|array)Value":') then pending(plain_body)
        -- A body kept as a map of strings.
        when regexp_matches(plain_body, '^\{"(input|output)":"\{')
            then braced(array_to_string(list_transform(
                members_of(plain_body), lambda side: to_json(side.key)::varchar || ':' || unquoted(side.value)
            ), ','))
        else plain_body
    end, '}') as body,
    coalesce(lacks_dots, false) as lacks_dots
from bodies;
