-- One row per name among the imported results: what its records show of the evaluator.
select
    name,
    min(level) as level,
    min(value) as lowest,
    max(value) as highest,
    count(value) = 0 and bool_or(status = 'scored') as is_categorical,
    string_agg(distinct version, ' + ' order by version) as version,
    string_agg(distinct judge, ' + ' order by judge) as judge,
    min(low) as low,
    max(high) as high,
    bool_or(lower_is_better) as lower_is_better,
    bool_or(gates) as gates
from imported_results
group by name
order by name
