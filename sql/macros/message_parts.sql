-- One row per part of a message of an agent or model span, whatever its convention and shape:
-- session_id, trace_id, span_key, direction, message_index, role, part_index, usage, and those of `message_part`.
-- `contents` is the output of `span_contents`, and `reads_input`: false skips the span's input.
create macro message_parts(contents) as table
select * from serialised_parts(contents)
union all by name
select * from indexed_parts(contents);
