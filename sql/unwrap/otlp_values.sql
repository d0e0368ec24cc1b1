-- otlp_values: one row per record, with one more level of its pending values converted. See `pending`.
select
    list_aggregate(
        list_transform(
            string_split(record, chr(1)), -- noqa: PRS
            lambda piece, place: case
                when place % 2 = 1 then piece
                else coalesce(try(list_transform([typed_value(piece)], lambda item: otlp_value(item))[1]), unreadable())
            end
        ),
        'string_agg',
        ''
    ) as record
from entries;
