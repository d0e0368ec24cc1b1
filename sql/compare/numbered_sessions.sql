-- One row per session. A baseline file refers to a session by its place in the order of ids.
select
    session_id,
    (row_number() over (order by session_id) - 1)::integer as place
from sessions
