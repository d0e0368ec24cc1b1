-- One row per evaluator, or per service and evaluator: the mean over sessions, and what its interval needs.
-- Trials of a scenario are one cluster. A session with no scenario is a cluster of its own.
with clusters as (
    select
        totals.evaluator,
        $service::varchar as service_name,
        coalesce(sessions.scenario_id, sessions.session_id) as cluster,
        count(totals.value) as size,
        sum(totals.value) as total,
        sum(totals.value * totals.value) as squares,
        sum(totals.targets) as targets,
        sum(totals.scored) as scored,
        sum(totals.errors) as errors,
        sum(totals.applicable) as applicable
    from session_totals as totals
    inner join sessions on totals.session_id = sessions.session_id
    group by totals.evaluator, service_name, cluster
),

sums as (
    select
        evaluator,
        service_name,
        count(total) as cluster_count,
        sum(size) as sessions,
        fsum(total) as total,
        fsum(squares) as squares,
        fsum(total * total) as total_squares,
        fsum(total * size) as products,
        sum(size * size) as size_squares,
        sum(targets) as targets,
        sum(scored) as scored,
        sum(errors) as errors,
        sum(applicable) as applicable
    from clusters
    group by evaluator, service_name
)

select
    sums.service_name as service,
    evaluators.evaluator,
    sums.total / sums.sessions as mean,
    -- One scenario says nothing of the spread between scenarios: the interval is then about its own trials.
    case
        when sums.cluster_count = 1 then sums.squares / sums.sessions - mean * mean
        else (sums.total_squares - 2 * mean * sums.products + mean * mean * sums.size_squares) / sums.size_squares
    end as variance,
    -- Kish's effective number, which is the count itself when the clusters are of one size.
    case when sums.cluster_count = 1 then sums.sessions else sums.sessions ** 2 / sums.size_squares end as clusters,
    evaluators.low,
    evaluators.high,
    coalesce(sums.sessions, 0) as sessions,
    coalesce(sums.scored, 0) as scored,
    coalesce(sums.targets - sums.scored - sums.errors, 0) as skipped,
    coalesce(sums.errors, 0) as errors,
    sums.scored / nullif(sums.applicable, 0) as coverage
from evaluators
left join sums on evaluators.evaluator = sums.evaluator
order by evaluators.rowid, sums.service_name
