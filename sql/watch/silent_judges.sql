-- silent_judges: one row per judge or Lambda function that left targets unscored, and gave this run no new verdict.
-- The worst value for an unanswered turn is given without a call, so it says nothing of the judge.
with counts as (
    select
        scores.evaluator,
        coalesce(evaluators.judge, scores.evaluator) as judge,
        count(*) filter (scores.status = 'error') as error_count,
        count(*) filter (scores.status = 'scored' and not (
            scores.value is not distinct from if(evaluators.lower_is_better, evaluators.high, evaluators.low)
            and scores.session_id in (select turns.session_id from turns where not turns.answered)
        )) as verdict_count
    from scores
    inner join evaluators on scores.evaluator = evaluators.evaluator
    where list_contains(getvariable('paid')::varchar[], scores.evaluator)
    group by scores.evaluator, evaluators.judge
),

capped as (
    select count(*) > 0 as is_capped from findings
    where kind = 'judge_cap'
)

select
    counts.judge,
    sum(counts.error_count) as error_count
from counts
cross join capped
left join judge_usage on counts.evaluator = judge_usage.evaluator
group by counts.judge, capped.is_capped
having
    not bool_or(counts.verdict_count > coalesce(judge_usage.cached, 0))
    -- Failed tries may have used up the day's cap, which must not let the sessions through unjudged.
    and (sum(counts.error_count) > 0 or (capped.is_capped and getvariable('has_failed')))
order by error_count desc, counts.judge asc;
