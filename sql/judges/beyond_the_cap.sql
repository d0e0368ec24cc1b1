-- One skipped score per judge and target of the sampled sessions from `first_place` on.
insert into scores by name
with unjudged as (
    select session_id from sampled_sessions
    where place >= getvariable('first_place')
),

targets as (
    select
        'session' as level,
        session_id
    from unjudged
    union all by name
    select
        'trace' as level,
        session_id,
        trace_id
    from turns
    where session_id in (select unjudged.session_id from unjudged)
    union all by name
    select
        'tool_call' as level,
        session_id,
        trace_id,
        span_id
    from tool_calls
    where session_id in (select unjudged.session_id from unjudged)
),

judges as (
    select unnest(getvariable('judges'), max_depth := 2)
)

select
    judges.evaluator,
    targets.level,
    targets.session_id,
    targets.trace_id,
    targets.span_id,
    'skipped' as status,
    true as applies,
    'A cap stopped the judging before this session.' as explanation
from targets
inner join judges on targets.level = judges.level
