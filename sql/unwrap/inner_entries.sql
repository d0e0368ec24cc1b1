-- inner_entries: one row per entry inside a wrapper.
with opened as (
    select
        file,
        position,
        unnest(case shape
            when 'array' then from_json(record, '["varchar"]')
            when 'envelope' then json_extract_string(record, '$.logEvents[*].message')
        end) as record
    from entries
)

select
    file,
    position,
    record
from opened
where record is not null;
