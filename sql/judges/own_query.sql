-- One score per row of `given`, a user's query, whose scale is in `bounds`.
with filled as (
    select * from given
    union all by name
    select
        null::varchar as label,
        null::varchar as explanation,
        null::boolean as applies
    where false
),

checked as (
    select
        filled.* replace (filled.value::double as value),
        case
            when count(*) over (partition by filled.target) > 1 then error('it gives several rows for one target')
            when filled.value is null then if(filled.label is null, 'skipped', 'scored')
            when not isfinite(filled.value::double) then 'error'
            when filled.value::double not between bounds.low and bounds.high then 'error'
            else 'scored'
        end as verdict
    from filled, bounds
)

select
    target[1] as session_id,
    target[2] as trace_id,
    target[3] as span_id,
    verdict as status,
    verdict != 'skipped' or coalesce(applies, true) as applies,
    if(verdict = 'scored', value, null) as value,
    if(verdict = 'scored', label, null) as label,
    if(verdict = 'error', value || ' is outside the scale. Set low and high.', explanation) as explanation
from checked
