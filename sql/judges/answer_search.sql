-- One score per turn of `searched`, which has the `terms` looked for in its answer and whether each `is_found`.
with sorted as (
    select
        *,
        list_select(terms, list_filter(range(1, len(terms) + 1), lambda i: is_found[i])) as found,
        list_select(terms, list_filter(range(1, len(terms) + 1), lambda i: not is_found[i])) as missing
    from searched
),

decided as (
    select
        *,
        case
            when answered is null then null
            when not answered then if(expect = 'none', null, false)
            when expect = 'all' then len(missing) = 0
            when expect = 'any' then len(found) > 0
            else len(found) = 0
        end as passed
    from sorted
)

select
    session_id,
    trace_id,
    null::varchar as span_id,
    if(passed is null, 'skipped', 'scored') as status,
    passed is not null or answered is null as applies,
    passed::double as value,
    case passed when true then 'Pass' when false then 'Fail' end as label,
    case
        when answered is null then 'The answer was not recorded.'
        when not answered then 'The agent gave no answer.'
        when passed then null
        when expect = 'none' then 'Found: ' || array_to_string(found, ', ')
        else 'Not found: ' || array_to_string(missing, ', ')
    end as explanation
from decided
