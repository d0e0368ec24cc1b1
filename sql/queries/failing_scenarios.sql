-- Which scenarios fall short on the scores that gate, and in how many trials?
with trials as (
    select
        sessions.scenario_id,
        session_scores.evaluator,
        session_scores.session_id,
        session_scores.value != if(evaluators.lower_is_better, evaluators.low, evaluators.high) as falls_short
    from latest.session_scores
    inner join latest.sessions using (session_id)
    inner join latest.evaluators using (evaluator)
    where evaluators.gates and sessions.scenario_id is not null and session_scores.value is not null
)

select
    scenario_id,
    evaluator,
    count(*) filter (where falls_short) as short_trials,
    count(*) as trials,
    min(session_id) filter (where falls_short) as example_session
from trials
group by scenario_id, evaluator
having bool_or(falls_short)
order by short_trials desc, scenario_id asc, evaluator asc
