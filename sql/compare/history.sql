-- One row per run, service and evaluator with a mean.
select
    service_summary.run,
    service_summary.service,
    service_summary.evaluator,
    service_summary.mean,
    service_summary.ci_low,
    service_summary.ci_high,
    service_summary.sessions,
    evaluators.kind,
    evaluators.version,
    evaluators.judge,
    evaluators.gates,
    evaluators.lower_is_better,
    evaluators.low,
    evaluators.high
from service_summary
inner join evaluators on service_summary.run = evaluators.run and service_summary.evaluator = evaluators.evaluator
where service_summary.mean is not null
order by service_summary.service, service_summary.evaluator
