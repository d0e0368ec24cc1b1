-- contents: one row per record that is read, its content still encoded. The one pass over the raw records.
create temp table contents as
with wanted as (
    select
        node_records.* exclude (has_result, is_history),
        nodes.is_indexed is true and nodes.role = 'model' as is_indexed,
        request_steps.reads_input is not false as reads_input,
        request_steps.reads_tools is not false and nodes.role <> 'tool' as reads_tools,
        case
            when nodes.role = 'model' then request_steps.tail
            -- An agent's whole state is read where it may be all that names a tool.
            when not nodes.is_stand_in and nodes.trace_key not in (
                select trace_key from nodes
                where role = 'tool' and failed and tool_name is null
            ) then 4
        end as tail
    from node_records
    inner join nodes on node_records.span_key = nodes.span_key
    left join request_steps on node_records.span_key = request_steps.span_key
    where request_steps.reads_input is not false or not node_records.is_history
),

records as (
    select
        false as session_id,
        false as trace_id,
        wanted.*,
        staged_records.record
    from staged_records
    inner join wanted on staged_records.record_id = wanted.record_id
)

select * from record_contents('records')
