-- One row per row of a user's query, with the columns that it left out.
create temp table query_rows as
with padded as (
    select * from $query
    union all by name
    select
        null as trace_id,
        null as span_id,
        null as label,
        null as explanation,
        null as status,
        null as applies
    where false
)

select
    session_id::varchar as session_id,
    trace_id::varchar as trace_id,
    span_id::varchar as span_id,
    value::double as value,
    label::varchar as label,
    explanation::varchar as explanation,
    status::varchar as status,
    applies::boolean as applies
from padded
