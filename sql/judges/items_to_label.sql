-- One row per session of a random sample, with one random target of it, in random order.
-- The run's means are over sessions, so a sample of sessions is what can correct them.
with one_each as (
    select * from judged_items
    qualify row_number() over (partition by session_id order by item) = 1
)

select
    item,
    session_id,
    trace_id,
    span_id
from one_each
order by md5('labels/' || session_id)
limit getvariable('size')
