-- Macros that write JSON text. Joining text is several times faster than building JSON values.

-- `"name":value`, or null if the value is, so that concat_ws leaves it out.
create macro member(name, encoded) as '"' || name || '":' || encoded::varchar;

create macro braced(members) as '{' || members || '}';

-- An OTLP value with its type taken off. SQL cannot recurse here, so each value inside a list or a map is left as it
-- was, between two chr(1), which JSON never holds. otlp_values.sql converts those, until none is left.
create macro pending(encoded) as chr(1) || coalesce(encoded::varchar, '{}') || chr(1);

create macro otlp_value(v) as
coalesce(
    v.stringvalue::varchar,
    try_cast(v.intvalue as hugeint)::varchar,
    v.doublevalue::varchar,
    v.boolvalue::varchar,
    v.bytesvalue::varchar,
    case
        when v.arrayvalue is not null
            then concat('[', array_to_string(list_transform(v.arrayvalue.values, lambda item: pending(item)), ','), ']')
        when v.kvlistvalue is not null
            then concat('{', array_to_string(
                list_transform(v.kvlistvalue.values, lambda item: item.key::varchar || ':' || pending(item.value)), ','
            ), '}')
    end,
    'null'
);

create macro otlp_attributes(attributes) as
concat('{', array_to_string(
    list_transform(attributes, lambda pair: pair.key::varchar || ':' || otlp_value(pair.value)), ','
), '}');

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

create macro span_kind(code) as enum_name(code, ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER']);

create macro span_status(code, message) as
braced(concat_ws(
    ',',
    member('code', enum_name(coalesce(code, '0'), ['UNSET', 'OK', 'ERROR'])),
    member('message', to_json(nullif(message, '')))
));
