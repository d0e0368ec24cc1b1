-- One row per distinct schema and arguments.
select
    hash(parameters::varchar, arguments::varchar) as pair_key,
    first(parameters::varchar) as parameters,
    first(arguments::varchar) as arguments
from tool_calls
where parameters is not null and arguments is not null and arguments_malformed is not true
group by pair_key
