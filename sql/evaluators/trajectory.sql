-- One row per session.
select
    session_id,
    ($match)::double as value,
    has_reference as applies,
    explanation
from trajectory_matches
