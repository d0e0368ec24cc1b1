-- One row per evaluator: a JSON list of [score, sessions]. Most evaluators give only a few different scores.
with grouped as (
    select
        session_scores.evaluator,
        round(session_scores.value, 9) as score,
        list(numbered_sessions.place) as places
    from session_scores
    inner join numbered_sessions on session_scores.session_id = numbered_sessions.session_id
    where
        isfinite(session_scores.value)
        and session_scores.evaluator not in (
            select evaluator from evaluators
            where kind = 'metric' and list_contains(getvariable('usage_metrics'), evaluator)
        )
    group by session_scores.evaluator, score
)

select
    evaluator,
    to_json(list(json_array(score, session_set(places)) order by score)) as scores
from grouped
group by evaluator
order by evaluator
