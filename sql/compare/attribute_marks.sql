-- One row per value of the attributes named, in the form of marks.sql. A session takes its earliest span's value.
-- $attributes is a JSON list of name, pointer and is_private. A long value is hashed: it may be conversation text.
with asked as (
    select unnest(
        from_json($attributes, '[{"name": "varchar", "pointer": "varchar", "is_private": "boolean"}]'), max_depth := 2
    )
),

span_values as (
    select
        spans.session_id,
        spans.started_at,
        asked.name,
        asked.is_private,
        coalesce(spans.attributes ->> asked.pointer, spans.resource ->> asked.pointer) as value
    from spans
    cross join asked
),

session_values as (
    select
        session_id,
        name,
        is_private,
        arg_min(value, (started_at, value)) as value
    from span_values
    where value is not null
    group by session_id, name, is_private
),

grouped as (
    select
        if(session_values.is_private, 'user', 'attribute') as kind,
        session_values.name,
        if(is_private or length(value) > 64, '#' || short_hash(value), value) as shown,
        list(numbered_sessions.place) as places
    from session_values
    inner join numbered_sessions on session_values.session_id = numbered_sessions.session_id
    group by kind, session_values.name, shown
)

select kind, name, shown, session_set(places) as places
from grouped
order by kind, name, shown
