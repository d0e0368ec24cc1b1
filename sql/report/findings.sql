-- One row per finding: the gravest first, and one of each kind before the second of any.
select
    * exclude (run),
    count(*) over () as total,
    count(*) filter (where severity != 'info') over () as alarming
from findings
order by
    list_position(['error', 'warning', 'info'], severity),
    row_number() over (partition by kind order by "count" desc, subject asc),
    kind
limit 100
