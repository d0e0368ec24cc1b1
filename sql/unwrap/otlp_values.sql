-- otlp_values: one row per pending value, with one more level of it converted. See `pending`.
select
    coalesce(try(list_transform([typed_value(record)], lambda item: otlp_value(item))[1]), unreadable()) as record
from entries;
