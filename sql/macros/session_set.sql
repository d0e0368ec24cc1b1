-- Distinct sessions' places as a baseline file holds them: in order, or NULL for every session of the run.
create macro session_set(places) as
case when len(places) < (select count(*) from sessions) then list_sort(places) end;
