-- How did each mean change between the last two runs? (`compare` says whether that is noise.)
with earlier_run as (
    select run
    from main.runs
    anti join latest.runs as newest using (run)
    order by created_at desc
    limit 1
),

earlier as (
    select evaluator, mean from main.summary semi join earlier_run using (run)
)

select
    evaluator,
    round(earlier.mean, 6) as mean_before,
    round(later.mean, 6) as mean_after,
    round(later.mean - earlier.mean, 6) as change,
    (select earlier_run.run from earlier_run) as run_before
from earlier
full join latest.summary as later using (evaluator)
order by evaluator
