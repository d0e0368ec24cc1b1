-- One row per session that has a reference.
insert into session_references by name
select
    matches.session_id,
    given.scenario_id,
    given.expected_trajectory,
    given.assertions,
    given.fingerprint
from matches
inner join given_references as given on matches.reference_id = given.reference_id
