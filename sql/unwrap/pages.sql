-- pages: one row per page of a query's results or a log's events, with what it says of its own completeness.
with parsed as (
    select
        file,
        shape,
        from_json(record, '{
            "results": [[{"field": "varchar"}]], "events": [{"timestamp": "bigint"}], "status": "varchar",
            "statistics": {"recordsMatched": "double"}, "nextToken": "varchar", "nextForwardToken": "varchar"
        }') as page,
        case when contains(record, '"NextToken"') then json_extract_string(record, '$.NextToken') end as cli_token,
        strlen(record) as bytes
    from entries
)

select
    file,
    coalesce(list_count(page.results), list_count(page.events), 0) as row_count,
    bytes,
    page.status,
    page.statistics.recordsmatched::bigint as matched,
    coalesce(page.nexttoken, cli_token, '') <> '' as has_token,
    page.nextforwardtoken is not null as is_stream_page,
    coalesce(list_contains(flatten(page.results), { 'field': '@message' }), false) as has_message,
    -- A large page is read in parts, and all but the last end in null.
    coalesce(len(page.results) > 0 and page.results[-1] is null, false) as is_part,
    shape = 'query_page' as is_query
from parsed;
