-- One row: what the run's files held.
select
    coalesce(sum(records), 0) as records,
    coalesce(sum(skipped + rejected), 0) as others,
    count(damage) as damaged,
    min(path) as path
from files
