-- One row per evaluator, over all services and for each: the mean over sessions, and what its interval needs.
with counts as (
    select
        scores.evaluator,
        sessions.service,
        count(*) as targets,
        count_if(scores.status = 'scored') as scored,
        count_if(scores.status = 'error') as errors,
        count_if(scores.status = 'skipped' and not scores.applies) as exempt
    from scores
    inner join sessions on scores.session_id = sessions.session_id
    group by scores.evaluator, sessions.service
),

coverage as (
    select
        evaluator,
        service,
        grouping(service) = 1 as is_overall,
        sum(targets) as targets,
        sum(scored) as scored,
        sum(errors) as errors,
        sum(targets - coalesce(exempt, 0)) as applicable
    from counts
    group by evaluator, rollup (service)
),

parts as (
    select
        session_scores.evaluator,
        sessions.service,
        sessions.scenario_id,
        count(*) as size,
        fsum(session_scores.value) as total,
        fsum(session_scores.value * session_scores.value) as squares
    from session_scores
    inner join sessions on session_scores.session_id = sessions.session_id
    where session_scores.value is not null
    group by session_scores.evaluator, sessions.service, sessions.scenario_id
),

scenarios as (
    select
        evaluator,
        service,
        grouping(service) = 1 as is_overall,
        scenario_id is not null as is_cluster,
        sum(size)::double as size,
        fsum(total) as total,
        fsum(squares) as squares
    from parts
    group by evaluator, scenario_id, rollup (service)
),

-- The trials of a scenario are one cluster. Each session without a scenario is a cluster of its own.
sums as (
    select
        evaluator,
        service,
        is_overall,
        sum(size) as sessions,
        fsum(total) / sum(size) as mean,
        fsum(squares) / sum(size) as mean_square,
        sum(if(is_cluster, 1, size)) as cluster_count,
        fsum(if(is_cluster, total * total, squares)) as total_squares,
        fsum(if(is_cluster, total * size, total)) as products,
        sum(if(is_cluster, size * size, size)) as size_squares
    from scenarios
    group by evaluator, service, is_overall
)

select
    evaluators.evaluator,
    coverage.service,
    coverage.is_overall is not false as is_overall,
    sums.mean,
    -- One scenario says nothing of the spread between scenarios: the interval is then about its own trials.
    case
        when sums.cluster_count = 1 then sums.mean_square - sums.mean ** 2
        else (sums.total_squares - 2 * sums.mean * sums.products) / sums.size_squares + sums.mean ** 2
    end as variance,
    -- Kish's effective number, which is the count itself when the clusters are of one size.
    if(sums.cluster_count = 1, sums.sessions, sums.sessions ** 2 / sums.size_squares) as clusters,
    evaluators.low,
    evaluators.high,
    coalesce(sums.sessions, 0)::bigint as sessions,
    coalesce(coverage.scored, 0) as scored,
    coalesce(coverage.targets - coverage.scored - coverage.errors, 0) as skipped,
    coalesce(coverage.errors, 0) as errors,
    coverage.scored / nullif(coverage.applicable, 0) as coverage
from evaluators
left join coverage on evaluators.evaluator = coverage.evaluator
left join sums
    on
        coverage.evaluator = sums.evaluator
        and coverage.is_overall = sums.is_overall
        and coverage.service is not distinct from sums.service
order by evaluators.rowid, coverage.service
