-- filter_matches: one row per session that has the filter's key, with whether any of its values meets the condition.
-- `described` holds JSON objects: each session's own columns, or its spans' and their resources' attributes.
with found as (
    select
        session_id,
        description -> getvariable('pointer') as value
    from described
),

texts as (
    select
        session_id,
        unnest(if(json_type(value) = 'ARRAY', value ->> '$[*]', [value ->> '$'])) as text
    from found
),

compared as (
    select
        session_id,
        text,
        getvariable('wanted') as wanted,
        try_cast(text as double) as number,
        try_cast(getvariable('wanted') as double) as wanted_number
    from texts
    where text is not null
)

select
    session_id,
    coalesce(bool_or(
        case getvariable('operator')
            -- Long ids of digits can be equal as doubles.
            when '=' then text = wanted or (number = wanted_number and abs(number) < 1e15)
            when '~' then contains(text, wanted)
            when '>' then number > wanted_number
            when '>=' then number >= wanted_number
            when '<' then number < wanted_number
            when '<=' then number <= wanted_number
        end
    ), false) as is_met
from compared
group by session_id;
