-- One row per turn: the narrow columns that the checks read.
create temp table checked_turns as
select
    session_id,
    trace_id,
    answered,
    failed,
    left(error, 300) as error
from turns
