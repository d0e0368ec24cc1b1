-- Macros that write JSON text. Joining text is several times faster than building JSON values.

-- `"name":value`, or null if the value is, so that concat_ws leaves it out.
create macro member(name, encoded) as '"' || name || '":' || encoded::varchar;

create macro joined(texts) as list_aggregate(texts, 'string_agg', ',');

create macro braced(members) as '{' || members || '}';

-- An OTLP value with its type taken off. SQL cannot recurse here, so each value inside a list or a map is left as it
-- was, between two chr(1), which JSON never holds. otlp_values.sql converts those, until none is left.
create macro pending(encoded) as
case
    when starts_with(encoded, '{"stringValue":"') and ends_with(encoded, '"}')
        then substring(encoded, 16, length(encoded) - 16)
    else chr(1) || coalesce(encoded::varchar, '{}') || chr(1)
end;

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
            then concat('{', joined(
                list_transform(v.kvlistvalue.values, lambda item: item.key::varchar || ':' || pending(item.value))
            ), '}')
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

-- From ISO 8601, or from seconds, milliseconds, microseconds or nanoseconds since 1970: these differ in size.
create macro nanoseconds(encoded) as
list_transform([try_cast(trim(encoded, '"') as decimal(38, 9))], lambda number: case
    when number is null then iso_nanoseconds(trim(encoded, '"'))
    when number between 1e9 and 4e9 then (number * 1000000000)::bigint
    when number between 1e12 and 4e12 then (number * 1000000)::bigint
    when number between 1e15 and 4e15 then (number * 1000)::bigint
    else try_cast(number as bigint)
end)[1];

-- Attributes as a flat map, whether they came as one or as OTLP's list of keys and values.
create macro attribute_map(encoded) as
case
    when starts_with(encoded, '{') then encoded
    when starts_with(encoded, '[') then chr(1) || '{"kvlistValue":{"values":' || encoded || '}}' || chr(1)
end;

create macro jaeger_tag(tags, name) as tags[list_position(list_transform(tags, lambda tag: tag.key), name)].value;

create macro jaeger_members(tags, left_out) as
joined(list_transform(
    tags,
    lambda tag: case
        when not list_contains(left_out, tag.key) then to_json(tag.key)::varchar || ':' || tag.value::varchar
    end
));
