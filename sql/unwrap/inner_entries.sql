-- inner_entries: one row per entry inside a wrapper. What holds no entry gives plain text, to be counted as skipped.
with opened as (
    select
        file,
        position,
        unnest(case shape
            when 'array' then from_json(record, '["varchar"]')
            when 'envelope' then json_extract_string(record, '$.logEvents[*].message')
            when 'lowered_envelope' then json_extract_string(record, '$.logevents[*].message')
            when 'event_page' then json_extract_string(record, '$.events[*].message')
            when 'failure' then [json_extract_string(record, '$.rawData')]
            when 'row'
                then list_transform(
                    [list_any_value(json_extract_string(record, ['/@message', '/message', '/cwl__message']))],
                    lambda message: if(message ^@ '{', [message], telemetry_in(record))
                )[1]
            when 'query_page'
                then list_transform(
                    from_json(record, '{"results": [[{"field": "varchar", "value": "varchar"}]]}').results,
                    lambda cells: case when cells is not null then coalesce(
                        list_filter(cells, lambda cell: cell.field = '@message')[1].value,
                        list_filter(cells, lambda cell: cell.value ^@ '{' and is_telemetry(cell.value))[1].value,
                        '-'
                    ) end
                )
            when 'holder' then telemetry_in(record)
        end) as record
    from entries
)

select
    file,
    position,
    record
from opened
where record is not null;
