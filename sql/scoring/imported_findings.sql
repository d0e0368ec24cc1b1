-- One row per imported evaluator and thing to know about it.
insert into findings by name
select
    'repeated_results' as kind,
    'info' as severity,
    evaluator as subject,
    sum(results - 1) as count,
    sum(results - 1) || ' results of ' || evaluator || ' are for a target that has another.' as summary,
    min(session_id) as example,
    'Each target counts once, with its latest score.' as effect,
    'To keep two evaluation jobs apart, load each as a run of its own.' as remedy
from imported_results
where results > 1
group by evaluator
union all
select
    'renamed_results',
    'info',
    evaluator,
    count(*),
    'The archive has results named ' || name || ', which this run also scores itself.',
    min(session_id),
    'They are kept apart, as ' || evaluator || '.',
    'Nothing needs changing.'
from imported_results
where evaluator != name
group by evaluator, name
union all
select
    'unknown_scale',
    'info',
    evaluator,
    count(*),
    'The values of ' || evaluator || ' go beyond 0 to 1, and its scale is not known.',
    min(results.session_id),
    'Its interval assumes no bounds, and higher is taken to be better unless the settings say otherwise.',
    'In tracegrade.toml, under [scoring.imported."' || results.name || '"], set scale = [LOWEST, HIGHEST].'
from imported_results as results
inner join evaluators using (evaluator)
where results.value is not null and results.version is null and evaluators.low is null and evaluators.high is null
group by evaluator, results.name
