-- One row per service and evaluator that applies to it: the weakest first, so that a cap hides only healthy ones.
select
    service_summary.* exclude (run),
    evaluators.gates,
    shortfall(service_summary.mean, evaluators.low, evaluators.high, evaluators.lower_is_better) as gap,
    count(*) over () as total
from service_summary
inner join evaluators on service_summary.evaluator = evaluators.evaluator
where evaluators.kind != 'metric' and (service_summary.coverage is not null or service_summary.mean is not null)
order by
    evaluators.gates desc, round(gap, 9) desc nulls first, service_summary.service asc, service_summary.evaluator asc
limit 200
