-- One row per part of a message of an agent or model span, whatever its convention and shape:
-- session_id, trace_id, span_key, direction, message_index, role, part_index, usage, and those of `message_part`.
-- `by_record` is the output of `record_contents` for each span, its log records and the spans nested in its request.
create macro message_parts(by_record) as table
select * from serialised_parts(by_record)
union all by name
select * from indexed_parts(by_record);
