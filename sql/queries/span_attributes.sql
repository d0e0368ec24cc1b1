-- Which attributes do the spans carry? Read one with: attributes ->> 'NAME'
with named as (
    select role, unnest(json_keys(attributes)) as attribute from latest.spans
)

select attribute, count(*) as spans, list(distinct role order by role) as roles
from named
group by attribute
order by count(*) desc, attribute asc
