-- One row per distinct text of arguments that may be the repr of a Python dict.
select distinct arguments
from calls
where uses_span and starts_with(arguments, '{') and not json_valid(arguments)
