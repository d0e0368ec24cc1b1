-- contexts: one row per entry, which is an object with a resource or a scope as it was written.
-- `record` is the member in CloudWatch's form and a comma, or nothing. A resource may be its attributes, and a scope
-- its name.
with listed as (
    select members_of(record) as m from entries
),

picked as (
    select
        m,
        unquoted(pick(m, 'resource')) as resource,
        unquoted(pick(m, 'scope')) as scope
    from listed
),

opened as (
    select
        *,
        coalesce(pick(members_of(resource), 'attributes'), if(left(resource, 1) in ('{', '['), resource, null)) as held,
        members_of(scope) as own
    from picked
)

select
    concat(
        '"resource":{"attributes":' || attribute_map(held) || '},',
        '"scope":' || braced(nullif(concat_ws(
            ',',
            member('name', coalesce(pick(own, 'name'), pick(m, 'name'), if(scope ^@ '"', scope, null))),
            member('version', coalesce(pick(own, 'version'), pick(m, 'version'))),
            member('attributes', attribute_map(nullif(pick(own, 'attributes'), '[]')))
        ), '')) || ','
    ) as record
from opened;
