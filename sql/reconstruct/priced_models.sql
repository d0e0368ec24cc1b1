-- One row per model, provider and period that needs a price.
select distinct
    model,
    provider,
    price_period(start_ns) as period
from nodes
where role in ('model', 'agent') and model is not null
