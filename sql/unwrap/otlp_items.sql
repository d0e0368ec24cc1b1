-- otlp_items: one row per span or log record of an OTLP export request, as it was written, or per group that has none.
-- `resource` and `scope` are stated on their first row only: see archives/contexts.py.
with resources as (
    select
        file,
        position,
        unnest(lists_under(members_of(record), ['resourcespans', 'resourcelogs', 'batches'], [record])) as encoded
    from entries
),

resource_members as (
    select
        *,
        members_of(encoded) as m
    from resources
),

scopes as (
    select
        file,
        position,
        unnest([resource_member(pick(m, 'resource'))]) as resource,
        unnest(lists_under(
            m, ['scopespans', 'scopelogs', 'instrumentationlibraryspans', 'instrumentationlibrarylogs'], [encoded]
        )) as encoded
    from resource_members
),

scope_members as (
    select
        *,
        members_of(encoded) as m
    from scopes
),

items as (
    select
        file,
        position,
        unnest([resource]) as resource,
        unnest([scope_member(m)]) as scope,
        unnest(lists_under(m, ['spans', 'logrecords', 'logs'], if(is_telemetry(encoded), [unreadable()], []))) as item
    from scope_members
)

select
    file,
    position,
    resource,
    scope,
    unquoted(item) as record
from items;
