-- One row per tool call.
select
    calls.session_id,
    calls.trace_id,
    calls.span_id,
    case
        when calls.arguments_malformed then 0
        when misfits.pair_key is not null then misfits.fits::double
        when calls.arguments_key is not null then 1
    end as value,
    misfits.pair_key is null or misfits.fits is not null as applies,
    case
        when calls.arguments_malformed then 'The arguments are not valid JSON.'
        when calls.arguments_key is null then 'The arguments were not recorded.'
        else misfits.reason
    end as explanation
from checked_calls as calls
left join misfits on calls.pair_key = misfits.pair_key
