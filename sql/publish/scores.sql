-- published_scores: one row per score, with what a reader needs to place it and to know its scale.
create temp table published_scores as
with last_traces as (
    select
        session_id,
        arg_max(trace_id, turn_index) as trace_id
    from traces
    group by session_id
)

select
    scores.run,
    scores.evaluator,
    scores.level,
    scores.session_id,
    scores.trace_id,
    scores.span_id,
    scores.status,
    scores.applies,
    scores.value,
    scores.label,
    if(getvariable('content'), scores.explanation, null) as explanation,
    last_traces.trace_id as last_trace_id,
    sessions.service,
    sessions.scenario_id,
    sessions.ended_at,
    runs.created_at as scored_at,
    evaluators.kind = 'imported' as is_imported,
    false as is_counted,  -- Its metric has had a value for this target already.
    scores.value as metric_value,
    evaluators.version,
    evaluators.judge,
    evaluators.low,
    evaluators.high,
    evaluators.lower_is_better,
    evaluators.gates
from scores
inner join sessions on scores.session_id = sessions.session_id
inner join evaluators on scores.evaluator = evaluators.evaluator
inner join runs on scores.run = runs.run
left join last_traces on scores.session_id = last_traces.session_id;
