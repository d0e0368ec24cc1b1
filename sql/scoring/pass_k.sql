-- One row per binary evaluator and k: the mean over scenarios of C(passes, k) / C(trials, k).
insert into pass_k by name
with binary_evaluators as (
    select
        evaluators.evaluator,
        case when evaluators.lower_is_better then evaluators.low else evaluators.high end as best
    from evaluators
    inner join scores on evaluators.evaluator = scores.evaluator
    where evaluators.low is not null and evaluators.high is not null
    group by evaluators.evaluator, best
    having bool_and(scores.value in (evaluators.low, evaluators.high))
),

-- A session passes when every one of its targets does.
scenarios as (
    select
        session_scores.evaluator,
        count(*) as trials,
        count_if(session_scores.value = binary_evaluators.best)::bigint as passes
    from session_scores
    inner join binary_evaluators on session_scores.evaluator = binary_evaluators.evaluator
    inner join sessions on session_scores.session_id = sessions.session_id
    where session_scores.value is not null and sessions.scenario_id is not null
    group by session_scores.evaluator, sessions.service, sessions.scenario_id
),

-- A k that most scenarios have too few trials for would describe another suite.
depths as (
    select
        evaluator,
        least(quantile_disc(trials, 0.5), 20) as deepest
    from scenarios
    group by evaluator
    having deepest > 1
)

select
    scenarios.evaluator,
    ks.k,
    favg(list_product(list_transform(
        range(ks.k), lambda drawn: greatest(scenarios.passes - drawn, 0) / (scenarios.trials - drawn)
    ))) as value,
    count(*) as scenarios
from scenarios
inner join depths on scenarios.evaluator = depths.evaluator
inner join range(1, 21) as ks (k) on ks.k <= least(scenarios.trials, depths.deepest)
group by scenarios.evaluator, ks.k
order by scenarios.evaluator, ks.k
