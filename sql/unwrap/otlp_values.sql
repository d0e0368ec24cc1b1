-- otlp_values: one row per record, with one more level of its pending values converted. See otlp_value.
select
    file,
    position,
    list_aggregate(
        list_transform(
            string_split(record, chr(1)), -- noqa: PRS
            lambda piece, place: case
                when place % 2 = 1 then piece
                else list_transform([from_json(piece, otlp_value_shape())], lambda item: otlp_value(item))[1]
            end
        ),
        'string_agg',
        ''
    ) as record
from entries;
