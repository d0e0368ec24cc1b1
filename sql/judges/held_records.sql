-- held_records: one row per span or event record of the sessions in held_sessions.
create or replace temp table held_records as
select
    held_sessions.place,
    records.trace_id,
    records.span_id,
    records.kind,
    records.record
from records
inner join held_sessions on records.session_id = held_sessions.session_id
where records.kind != 'result'
