-- One row per score of the sessions shown that is not the best on its scale, or that could not be made.
with problems as (
    select
        scores.session_id,
        scores.evaluator,
        scores.status,
        scores.value,
        evaluators.gates,
        case when scores.level != 'session' then scores.trace_id end as trace_id,
        case when scores.level = 'tool_call' then scores.span_id end as span_id,
        case when getvariable('text_length') is not null then scores.label end as label,
        text_start(scores.explanation) as explanation,
        shortfall(scores.value, evaluators.low, evaluators.high, evaluators.lower_is_better) as gap
    from scores
    inner join evaluators on scores.evaluator = evaluators.evaluator
    where
        scores.session_id in (select unnest(getvariable('shown_sessions')))
        and evaluators.kind != 'metric'
        and (gap > 0 or (scores.status = 'scored' and gap is null) or (scores.status != 'scored' and scores.applies))
)

select
    *,
    row_number() over (
        partition by session_id
        order by gates desc, gap desc nulls last, trace_id asc nulls first, evaluator asc, span_id asc
    ) as place,
    count(*) over (partition by session_id) as total
from problems
qualify place <= getvariable('scores_shown')
order by place
