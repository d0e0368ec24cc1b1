-- One row per span, from the output of `record_contents` for it, its log records and the spans nested in its request.
create macro span_contents(by_record) as table
select
    session_id,
    trace_id,
    span_key,
    role,
    reads_input,
    tail,
    arg_min(input_text, rank) as input_text,
    arg_min(output_text, rank) as output_text,
    arg_min(system_text, rank) as system_text,
    arg_min(is_plain_input, rank) as is_plain_input,
    arg_min(is_plain_output, rank) as is_plain_output,
    -- The layer whose indexed attributes are read.
    min(rank) filter (has_indexed_input or has_indexed_output) as indexed_rank,
    bool_or(has_indexed_input) is true as has_indexed_input,
    bool_or(has_indexed_output) is true as has_indexed_output,
    arg_max(tools_text, strlen(tools_text)) as tools_text,
    arg_min(call_id, rank) as call_id,
    arg_min(tool_description, rank) as tool_description,
    arg_min(tool_parameters, rank) as tool_parameters,
    arg_min(exception, rank) as exception
from query_table(by_record)
group by session_id, trace_id, span_key, role, reads_input, tail;
