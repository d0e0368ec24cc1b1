-- otlp_lists: one row per request, with each level as a list, also where a lone object stood for one or the level of
-- scopes was left out. A lone span or log record must show that it is one, since a map of them by id would not.
with opened as (
    select
        * exclude (record),
        list_transform(
            lists_under(members_of(record), ['resourcespans', 'resourcelogs', 'batches']),
            lambda resource: members_of(resource)
        ) as resources
    from entries
)

select
    * exclude (resources),
    concat('{"batches":[', joined(list_transform(resources, lambda r: concat(
        '{', member('resource', pick(r, 'resource')) || ',', '"scopeSpans":[',
        joined(list_transform(
            list_append(
                list_transform(
                    lists_under(
                        r, ['scopespans', 'scopelogs', 'instrumentationlibraryspans', 'instrumentationlibrarylogs']
                    ),
                    lambda held: members_of(held)
                ),
                r
            ),
            lambda g: concat(
                '{', member('scope', scope_in(g)) || ',', '"spans":[',
                joined(list_transform(['spans', 'logrecords', 'logs'], lambda name: case
                    when pick(g, name) ^@ '[' then joined(items_of(pick(g, name)))
                    when list_has_any(members_of(pick(g, name)).names, ['traceid', 'timeunixnano', 'body'])
                        then pick(g, name)
                end)),
                ']}'
            )
        )),
        ']}'
    ))), ']}') as record
from opened;
