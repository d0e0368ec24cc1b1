-- One row per imported evaluator and target. A result that cannot enter its evaluator's mean is an error.
insert into scores by name
with weighed as (
    select
        results.*,
        case
            when results.value < evaluators.low or results.value > evaluators.high
                then 'The value ' || results.value || ' is off the scale.'
            when results.status = 'scored' and results.value is null
                and count(results.value) over (partition by results.evaluator) > 0
                then 'The record has a label but no value, unlike the others of its evaluator.'
        end as fault
    from imported_results as results
    inner join evaluators on results.evaluator = evaluators.evaluator
)

select
    evaluator,
    level,
    session_id,
    trace_id,
    span_id,
    case when fault is null then status else 'error' end as status,
    applies,
    case when fault is null then value end as value,
    label,
    coalesce(fault, explanation) as explanation
from weighed;

-- Published results name their scenario, which an archive without prompts could not tell.
with published as (
    select
        session_id,
        min(scenario_id) as scenario_id
    from imported_results
    where scenario_id is not null
    group by session_id
)

update sessions
set scenario_id = published.scenario_id
from published
where sessions.session_id = published.session_id and sessions.scenario_id is null
