-- Macros that write JSON text. Joining text is several times faster than building JSON values.

-- `"name":value`, or null if the value is, so that concat_ws leaves it out.
create macro member(name, encoded) as '"' || name || '":' || encoded::varchar;

create macro joined(texts) as list_aggregate(texts, 'string_agg', ',');

create macro braced(members) as '{' || members || '}';

-- Marks text that cannot be converted, so that its record is rejected. JSON never holds it.
create macro unreadable() as chr(2);

-- Whether OTLP's type stands around a value, in any spelling.
create macro is_typed(encoded) as
regexp_matches(encoded, '(?i)^\{\s*("value":\{)?"(string|int|double|bool|bytes|array|kvlist)_?value":');

-- An OTLP value with its type taken off. SQL cannot recurse here, so each value inside a list or a map is left as it
-- was, between two chr(1), which JSON never holds. otlp_values.sql converts those, until none is left.
create macro pending(encoded) as
case
    when starts_with(encoded, '{"stringValue":"') and ends_with(encoded, '"}')
        then substring(encoded, 16, length(encoded) - 16)
    when is_typed(encoded) then chr(1) || encoded::varchar || chr(1)
    else coalesce(nullif(encoded::varchar, '{}'), 'null')
end;

create macro pending_map(pairs) as chr(1) || '{"kvlistValue":{"values":' || pairs || '}}' || chr(1);

create macro otlp_value(v) as
coalesce(
    v.stringvalue::varchar,
    try_cast(v.intvalue as hugeint)::varchar,
    v.doublevalue::varchar,
    v.boolvalue::varchar,
    v.bytesvalue::varchar,
    case
        when v.arrayvalue is not null
            then concat('[', joined(list_transform(v.arrayvalue.values, lambda item: pending(item))), ']')
        when v.kvlistvalue is not null
            then concat('{', joined(list_transform(
                v.kvlistvalue.values,
                lambda item: if(item.key ^@ '"', item.key::varchar, unreadable()) || ':' || pending(item.value)
            )), '}')
    end,
    'null'
);

create macro otlp_attributes(attributes) as
concat('{', joined(list_transform(attributes, lambda pair: concat(pair.key, ':', otlp_value(pair.value)))), '}');

create macro otlp_value_shape() as '{
    "stringValue": "json", "intValue": "varchar", "doubleValue": "json", "boolValue": "json", "bytesValue": "json",
    "arrayValue": {"values": ["json"]}, "kvlistValue": {"values": [{"key": "json", "value": "json"}]}
}';

create macro otlp_attributes_shape() as '[{"key": "json", "value": ' || otlp_value_shape() || '}]';

-- The name of one of OTLP's enumerations, from its number or its long name.
create macro enum_name(code, names) as
to_json(coalesce(
    case when try_cast(code as integer) >= 0 then names[try_cast(code as integer) + 1] end,
    regexp_replace(upper(code), '^(SPAN_?KIND|STATUS_?CODE)[_.]', '')
));

create macro span_kind(code) as
enum_name(code, ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER']);

create macro span_status(code, message) as
braced(concat_ws(
    ',',
    member('code', enum_name(coalesce(code, '0'), ['UNSET', 'OK', 'ERROR'])),
    member('message', to_json(nullif(message, '')))
));

-- The object or list inside a JSON string, as tables store them. Any other value stays as it is.
create macro unquoted(encoded) as
case
    when starts_with(encoded, '"{') or starts_with(encoded, '"[')
        then list_transform([json_extract_string(encoded, '$')], lambda text: if(json_valid(text), text, encoded))[1]
    else encoded
end;

-- The same for `traceId`, `trace_id` and `traceid`.
create macro folded(key) as lower(replace(replace(key, '_', ''), '.', ''));

-- An object's folded keys, and its values as JSON text.
create macro members_of(encoded) as
list_transform([from_json(encoded, '"map(varchar, json)"')], lambda found: {
    'names': list_transform(map_keys(found), lambda key: folded(key)), 'texts': map_values(found)::varchar[]
})[1];

create macro pick(members, name) as members.texts[list_position(members.names, name)];

-- The items of a list, or a lone value as the only item.
create macro items_of(encoded) as
if(starts_with(encoded, '['), from_json(encoded, '["json"]')::varchar[], [encoded]);

create macro lists_under(members, names) as
flatten(list_transform(names, lambda name: items_of(coalesce(pick(members, name), '[]'))));

-- What an object holds under its only key, or the value as it is if it has no such layer.
create macro inside(encoded, name) as
case
    when lower(left(encoded, length(name) + 4)) = '{"' || name || '":'
        then substring(encoded, length(name) + 5, length(encoded) - length(name) - 5)
    else encoded
end;

-- A 64-bit integer that protobuf.js wrote as two halves.
create macro joined_halves(encoded) as
list_transform(
    [from_json(encoded, '{"low": "hugeint", "high": "hugeint"}')],
    lambda halves: halves.high * 4294967296 + (halves.low & 4294967295)
)[1];

-- From a map, or from a list of keys and values. A null key stands for what is neither.
create macro pairs_of(encoded) as
case
    when starts_with(encoded, '{') then list_transform(
        list_zip(json_keys(encoded), json_extract(encoded, '$.*')),
        lambda pair: { 'key': to_json(pair[1])::varchar, 'value': pair[2]::varchar }
    )
    when starts_with(encoded, '[{"key":')
        then from_json(encoded, '[{"key": "json", "value": "json"}]')::struct(key varchar, value varchar)[]
    else list_transform(
        list_transform(items_of(encoded), lambda item: members_of(item)),
        lambda pair: {
            'key': coalesce(pick(pair, 'key'), pick(pair, 'name'), if(pair.names = ['value'], '""', null)),
            'value': pick(pair, 'value')
        }
    )
end;

-- What otlp_value takes, from any spelling of the type, with or without the layers `Value` (Go's) and `values`.
create macro typed_value(encoded) as
list_transform([members_of(inside(encoded, 'value'))], lambda typed: {
    -- An object with other keys beside the type is the user's own, and stays whole.
    'stringvalue': if(
        list_bool_and(list_transform(typed.names, lambda name: ends_with(name, 'value'))),
        pick(typed, 'stringvalue'),
        encoded
    ),
    'intvalue': list_transform(
        [pick(typed, 'intvalue')],
        lambda number: if(starts_with(number, '{'), joined_halves(number)::varchar, trim(number, '"'))
    )[1],
    'doublevalue': pick(typed, 'doublevalue'),
    'boolvalue': pick(typed, 'boolvalue'),
    'bytesvalue': pick(typed, 'bytesvalue'),
    'arrayvalue': list_transform([inside(pick(typed, 'arrayvalue'), 'values')], lambda held: case
        when held is not null then { 'values': if(held in ('{}', 'null'), [], items_of(held)) }
    end)[1],
    'kvlistvalue': list_transform([inside(pick(typed, 'kvlistvalue'), 'values')], lambda held: case
        when held is not null then { 'values': if(held = 'null', [], pairs_of(held)) }
    end)[1]
})[1];

create macro text_of(encoded) as nullif(json_extract_string(encoded, '$'), '');

create macro is_telemetry(text) as
regexp_matches(text, '(?i)(trace_?id|resource_?(spans|logs)|logEvents|rawData|resource_arn|schemaType)\\*"');

-- An object's values that hold telemetry, or else some text to count as skipped.
create macro telemetry_in(encoded) as
list_transform(
    [list_filter(json_extract_string(encoded, '$.*'), lambda held: is_telemetry(held))],
    lambda found: if(len(found) = 0, ['-'], found)
)[1];

-- Ids that are written as integers become hex.
create macro id_member(name, encoded, digits) as
member(name, case
    when starts_with(encoded, '"') then nullif(encoded, '""')
    else '"' || lpad(
        lower(coalesce(hex(try_cast(encoded as uhugeint)), hex(try_cast(encoded as bigint)))), digits, '0'
    ) || '"'
end);

-- A cast to timestamp_ns drops a time's offset from UTC, and one to timestamptz drops its nanoseconds.
create macro iso_nanoseconds(text) as
case
    when regexp_matches(text, ':\d\d(\.\d+)?[+-]\d\d(:?\d\d)?$')
        then epoch_us(try_cast(text as timestamptz)) * 1000 + epoch_ns(try_cast(text as timestamp_ns)) % 1000
    else epoch_ns(try_cast(text as timestamp_ns))
end;

-- From ISO 8601, from JavaScript's pairs, or from seconds, milliseconds, microseconds or nanoseconds since 1970:
-- these differ in size.
create macro nanoseconds(encoded) as
list_transform([try_cast(trim(encoded, '"') as decimal(38, 9))], lambda number: case
    when starts_with(encoded, '{') then try_cast(joined_halves(encoded) as bigint)
    when starts_with(encoded, '[') then try((encoded::bigint[])[1] * 1000000000 + (encoded::bigint[])[2])
    when number is null then iso_nanoseconds(trim(encoded, '"'))
    when number between 1e9 and 4e9 then (number * 1000000000)::bigint
    when number between 1e12 and 4e12 then (number * 1000000)::bigint
    when number between 1e15 and 4e15 then (number * 1000)::bigint
    else try_cast(number as bigint)
end)[1];

-- Attributes as a flat map, from a map or OTLP's list of keys and values, either of them perhaps inside a string.
create macro attribute_map(encoded) as
list_transform([unquoted(encoded)], lambda held: case
    when held is null or held in ('null', '""') then null
    when starts_with(held, '{') and not regexp_matches(held, '(?i)\{\s*"\w+value":') then held
    when starts_with(held, '{') or starts_with(held, '[') then pending_map(held)
    else unreadable()
end)[1];

create macro scope_in(members) as
coalesce(pick(members, 'scope'), pick(members, 'instrumentationscope'), pick(members, 'instrumentationlibrary'));

-- A link, from its members as JSON text. What is empty is left out, as it is in protobuf.
create macro span_link(trace_id, span_id, trace_state, flags, attributes) as
braced(concat_ws(
    ',',
    member('traceId', trace_id),
    member('spanId', span_id),
    member('traceState', nullif(trace_state, '""')),
    member('flags', nullif(try_cast(flags as bigint), 0)),
    member('attributes', attributes)
));

create macro jaeger_tag(tags, name) as tags[list_position(list_transform(tags, lambda tag: tag.key), name)].value;

create macro jaeger_members(tags, left_out) as
joined(list_transform(
    tags,
    lambda tag: case
        when not list_contains(left_out, tag.key) then to_json(tag.key)::varchar || ':' || tag.value::varchar
    end
));
