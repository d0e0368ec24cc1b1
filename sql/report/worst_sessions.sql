-- One row per session to show, the worst first. Among equals, other scenarios come before further trials of one.
with scored as (
    select
        session_scores.session_id,
        evaluators.gates,
        shortfall(session_scores.value, evaluators.low, evaluators.high, evaluators.lower_is_better) as gap
    from session_scores
    inner join evaluators on session_scores.evaluator = evaluators.evaluator
    where evaluators.kind != 'metric' and gap > 0
),

-- On a scale with no ends, the run's own lowest and highest scores stand in for them.
open_scored as (
    select
        session_scores.session_id,
        shortfall(
            session_scores.value,
            min(session_scores.value) over per_evaluator,
            max(session_scores.value) over per_evaluator,
            evaluators.lower_is_better
        ) as gap
    from session_scores
    inner join evaluators on session_scores.evaluator = evaluators.evaluator
    where evaluators.kind != 'metric' and (evaluators.low is null or evaluators.high is null)
    window per_evaluator as (partition by session_scores.evaluator)
),

gaps as (
    select
        session_id,
        round(sum(gap) filter (where gates), 6) as gating_gap,
        round(sum(gap), 6) as whole_gap
    from (select * from scored union all by name select * from open_scored) as every_score
    group by session_id
)

select
    sessions.session_id,
    count(gaps.gating_gap) over () as falling_short
from sessions
left join gaps on sessions.session_id = gaps.session_id
order by
    sessions.failed_turn_count > 0 desc nulls last,
    gaps.gating_gap desc nulls last,
    gaps.whole_gap desc nulls last,
    case when sessions.scenario_id is null then 1 else row_number() over (
        partition by sessions.scenario_id, gaps.gating_gap, gaps.whole_gap
        order by sessions.duration_ms desc, sessions.session_id asc
    ) end asc,
    sessions.duration_ms desc nulls last,
    sessions.session_id asc
limit greatest(getvariable('transcripts'), 1)
