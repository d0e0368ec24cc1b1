-- One row per measure that some session has: its spread, and a histogram whose last bin takes the top percent.
with measured as (
    select
        unnest(['latency_ms', 'tokens', 'cost_usd']) as measure,
        unnest([duration_ms, input_tokens + output_tokens, cost_usd]) as amount
    from sessions
),

spread as (
    select
        measure,
        count(*) as sessions,
        sum(amount) as total,
        quantile_cont(amount, [0.5, 0.95, 0.99]) as quantiles,
        max(amount) as largest
    from measured
    where amount is not null
    group by measure
),

-- At most 25 bins, each 1, 2 or 5 times a power of ten wide.
scaled as (
    select
        *,
        case when quantiles[3] > 0 then quantiles[3] / 24 else 1 end as least_width,
        pow(10, floor(log10(least_width))) as magnitude,
        magnitude * case
            when least_width <= 2 * magnitude then 2
            when least_width <= 5 * magnitude then 5
            else 10
        end as width,
        floor(greatest(quantiles[3], 0) / width + 1e-9)::integer + 1 as last_bin
    from spread
),

binned as (
    select
        measured.measure,
        histogram(greatest(0, least(floor(measured.amount / scaled.width + 1e-9), scaled.last_bin))::integer) as bins
    from measured
    inner join scaled on measured.measure = scaled.measure
    where measured.amount is not null
    group by measured.measure
)

select
    scaled.measure,
    scaled.sessions,
    scaled.total,
    scaled.quantiles[1] as median,
    scaled.quantiles[2] as p95,
    scaled.largest,
    scaled.width,
    scaled.last_bin,
    binned.bins
from scaled
inner join binned on scaled.measure = binned.measure
