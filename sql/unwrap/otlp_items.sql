-- otlp_items: one row per span or log record of an OTLP export request, as it was written, or per group that has none.
-- `resource` and `scope` are entries for contexts.sql, stated on their first row only: see archives/contexts.py.
with parsed as (
    select
        file,
        position,
        request,
        from_json(record, replace(replace(
            '{"resourceSpans": [RESOURCE], "resourceLogs": [RESOURCE], "batches": [RESOURCE]}',
            'RESOURCE', '{
                "resource": "json", "scopeSpans": [GROUP], "scopeLogs": [GROUP],
                "instrumentationLibrarySpans": [GROUP], "instrumentationLibraryLogs": [GROUP],
                "spans": ["boolean"], "logRecords": ["boolean"]
            }'),
            'GROUP', '{
                "scope": "json", "instrumentationScope": "json", "instrumentationLibrary": "json",
                "spans": ["json"], "logRecords": ["json"], "logs": ["json"]
            }'
        )) as r
    from entries
),

resources as (
    select
        * exclude (r),
        unnest(list_concat(r.resourcespans, r.resourcelogs, r.batches)) as r
    from parsed
),

groups as (
    select
        * exclude (r),
        unnest([concat('{', member('resource', r.resource), '}')]) as resource,
        unnest(list_concat(
            r.scopespans, r.scopelogs, r.instrumentationlibraryspans, r.instrumentationlibrarylogs,
            -- Items outside any scope show as a group without items, which sends the request to otlp_lists.sql.
            if(r.spans is null and r.logrecords is null, [], [null])
        )) as g
    from resources
),

items as (
    select
        * exclude (resource, g),
        unnest([resource]) as resource,
        unnest([concat(
            '{', member('scope', coalesce(g.scope, g.instrumentationscope, g.instrumentationlibrary)), '}'
        )]) as scope,
        unnest(list_concat(g.spans, g.logrecords, g.logs)) as item
    from groups
)

select
    * exclude (item),
    unquoted(item::varchar) as record
from items;
