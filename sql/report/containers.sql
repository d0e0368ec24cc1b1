-- One row per kind of input file.
select
    container,
    count(*) as files,
    sum(bytes) as bytes,
    sum(records) as records,
    sum(skipped) as skipped,
    sum(rejected) as rejected,
    count(coalesce(damage, truncation)) as cut
from files
group by container
order by sum(records) desc, container asc
