-- numbered_scores: one row per score of our own, in the same order every time.
-- Imported scores came from result records, so writing them again would count them twice.
create temp table numbered_scores as
select
    *,
    row_number() over (order by ended_at, session_id, evaluator, trace_id, span_id) as position,
    metric_value is not null as wants_metric,
    wants_metric and epoch_ms(ended_at) between getvariable('oldest_ms') and getvariable('newest_ms') as has_metric,
    -- CloudWatch takes only printable ASCII here. A metric's name is also a key of its record.
    left(regexp_replace(coalesce(nullif(trim(service), ''), 'unknown'), '[^ -~]', '?', 'g'), 1024) as dimension,
    case
        when evaluator in (
                '_aws', 'attributes', 'name', 'resource', 'service.name', 'spanId', 'timeUnixNano', 'traceId'
            ) then 'Custom.' || evaluator
        when regexp_full_match(evaluator, '[ -~]*') then left(evaluator, 255)
        else left(url_encode(evaluator), 255)
    end as metric
from published_scores
where not is_imported
order by position;
