-- One row per batch of the sample: consecutive sessions with about `batch_targets` turns and tool calls.
with totals as (
    select
        place,
        (sum(target_count) over (order by place) - target_count)::bigint // getvariable('batch_targets') as batch
    from sampled_sessions
)

select
    batch,
    min(place) as first_place,
    max(place) as last_place
from totals
group by batch
order by batch
