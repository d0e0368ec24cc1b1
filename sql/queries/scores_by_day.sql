-- How did each score go from day to day, over all runs?
-- Runs may overlap, so each session counts once, with its newest score. Days are UTC, by when a session ended.
with newest_scores as (
    select session_scores.evaluator, session_scores.value, sessions.ended_at
    from main.session_scores
    inner join main.sessions using (run, session_id)
    inner join main.runs using (run)
    where session_scores.value is not null
    qualify row_number() over (
        partition by session_scores.evaluator, session_scores.session_id order by runs.created_at desc
    ) = 1
)

select ended_at::date as day, evaluator, round(avg(value), 6) as mean, count(*) as sessions
from newest_scores
group by day, evaluator
order by evaluator, day
