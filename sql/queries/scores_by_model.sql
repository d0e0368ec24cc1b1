-- How does each model, or mix of models, score?
select
    session_scores.evaluator,
    sessions.models,
    round(avg(session_scores.value), 6) as mean,
    count(session_scores.value) as scored_sessions
from latest.session_scores
inner join latest.sessions using (session_id)
group by session_scores.evaluator, sessions.models
order by session_scores.evaluator, sessions.models
