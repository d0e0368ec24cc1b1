-- One row per scenario, or per distinct run of prompts: the session that stands for it best.
with conversations as (
    select
        session_id,
        list({ 'input': user_prompt, 'expected_response': response } order by turn_index) as exchanges,
        list(prompt_key(user_prompt) order by turn_index) as prompt_keys,
        bool_and(user_prompt is not null and failed is not true) as is_whole,
        count_if(answered is not true) as unanswered
    from turns
    group by session_id
),

-- Trajectories are left out: they are what is being replaced.
merits as (
    select
        session_scores.session_id,
        avg(abs(session_scores.value - if(evaluators.lower_is_better, evaluators.high, evaluators.low))
            / (evaluators.high - evaluators.low)) filter (where evaluators.kind != 'check') as outcome,
        avg(session_scores.value) filter (where evaluators.kind = 'check') as soundness
    from session_scores
    inner join evaluators on session_scores.evaluator = evaluators.evaluator
    where evaluators.gates and evaluators.kind != 'trajectory'
    group by session_scores.session_id
),

-- Parallel calls start in any order, and still make the same trajectory.
calls as (
    select
        session_id,
        list(name order by turn_index, step, name) as trajectory,
        count(*) - count(name) as unnamed
    from tool_calls
    group by session_id
),

trials as (
    select
        sessions.session_id,
        sessions.scenario_id,
        sessions.started_at,
        conversations.exchanges,
        conversations.unanswered,
        coalesce(calls.trajectory, []) as trajectory,
        conversations.is_whole and coalesce(calls.unnamed, 0) = 0
        and sessions.session_id not in (select session_id from checked_turns where lost_calls) as is_usable,
        case when sessions.scenario_id is null then conversations.prompt_keys end as prompts,
        merits.outcome,
        merits.soundness
    from sessions
    inner join conversations on sessions.session_id = conversations.session_id
    left join calls on sessions.session_id = calls.session_id
    left join merits on sessions.session_id = merits.session_id
),

counted as (
    select
        *,
        count_if(is_usable) over (partition by scenario_id, prompts, trajectory) as alike,
        count_if(is_usable) over (partition by scenario_id, prompts) as usable
    from trials
)

select
    counted.scenario_id,
    counted.session_id,
    counted.exchanges,
    counted.trajectory,
    counted.is_usable,
    counted.alike < counted.usable as is_disputed,
    session_references.assertions
from counted
left join session_references on counted.session_id = session_references.session_id
qualify row_number() over (
    partition by counted.scenario_id, counted.prompts
    order by
        counted.is_usable desc, counted.outcome desc nulls last, counted.unanswered asc, counted.alike desc,
        counted.soundness desc nulls last, counted.session_id asc
) = 1
order by counted.scenario_id, counted.started_at, counted.session_id
