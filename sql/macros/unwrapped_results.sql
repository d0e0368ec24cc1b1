-- One row per tool result, as text, with what its wrappers said of it: call_id, name and failed.
-- `wrapped` has result_key, framework and value. Wrappers nest, so they come off one at a time.
create macro unwrapped_results(wrapped) as table
with recursive peeled as (
    select
        result_key,
        framework,
        value,
        null::varchar as call_id,
        null::varchar as name,
        null::boolean as failed,
        0 as layer
    from query_table(wrapped)
    where value is not null

    union all

    select
        result_key,
        framework,
        inner_value as value,
        coalesce(call_id, r.tool_call_id, r.tool_id, if(r.response is null, null, r.id)) as call_id,
        coalesce(name, r.tool_name, if(r.tool_call_id is null, null, r.name)) as name,
        failed or coalesce(r.is_error, r.iserror, false) or r.status = 'error' or r.type ^@ 'error-' as failed,
        layer + 1 as layer
    from (
        select
            *,
            case
                -- OTel parts
                when starts_with(value, '[{"role"') and value ->> '$[0].parts[0].type' = 'tool_call_response'
                    then coalesce(value ->> '$[0].parts[0].response', value ->> '$[0].parts[0].result')
                when starts_with(value, '[') then block_text(compact_list)
                -- LangChain's callbacks
                when len(keys) = 2 and list_has_all(keys, ['kwargs', 'output']) then json_text(r.output)
                when framework = 'langgraph' and layer = 0 and keys = ['output'] then json_text(r.output)
                -- LangChain's ToolMessage, in its three serialisations
                when r.type = 'constructor' and list_contains(keys, 'lc') then r.kwargs::varchar
                when r.type = 'tool' and r.data is not null then r.data::varchar
                when r.tool_call_id is not null and list_contains(keys, 'content') then json_text(r.content)
                -- LlamaIndex
                when r.tool_name is not null and r.tool_output is not null then r.tool_output::varchar
                when r.tool_name is not null and list_has_any(keys, ['raw_input', 'blocks'])
                    then json_text(coalesce(r.blocks, r.content))
                -- Gemini and ADK
                when r.response is not null and list_contains(keys, 'name')
                    and list_has_all(['id', 'name', 'response', 'parts', 'scheduling', 'will_continue'], keys)
                    then json_text(r.response)
                when framework = 'google-adk' and keys = ['result'] then value ->> 'result'
                -- MCP and Converse
                when starts_with(r.content, '[') and list_has_all(
                    ['content', 'isError', 'is_error', 'structuredContent', 'meta', '_meta', 'status', 'toolUseId'],
                    keys
                ) and block_text(r.content) <> r.content::varchar
                    then block_text(r.content)
                -- Vercel
                when r.type in ('text', 'json', 'error-text', 'error-json') and list_sort(keys) = ['type', 'value']
                    then value ->> 'value'
                when r.type = 'text' and list_sort(keys) = ['text', 'type'] then value ->> 'text'
            end as inner_value
        from (
            select
                *,
                json_keys(value) as keys,
                if(starts_with(value, '['), json(value), null) as compact_list,
                from_json(value, '{
                    "type": "varchar", "id": "varchar", "tool_call_id": "varchar", "tool_id": "varchar",
                    "name": "varchar", "tool_name": "varchar", "status": "varchar",
                    "is_error": "boolean", "isError": "boolean",
                    "output": "json", "kwargs": "json", "data": "json", "content": "json", "tool_output": "json",
                    "blocks": "json", "response": "json"
                }') as r
            from (select * from peeled where is_json_container(value) and layer < 6 offset 0) as containers
        ) as opened
        offset 0 -- Or the filter would be pushed down, and work out `inner_value` a second time.
    ) as decided
    where inner_value is not null and inner_value is distinct from compact_list::varchar
),

innermost as (
    select
        result_key,
        arg_max(value, layer) as value,
        arg_max(call_id, layer) as call_id,
        arg_max(name, layer) as name,
        bool_or(failed) as failed
    from peeled
    group by result_key
)

select
    result_key,
    case
        when starts_with(value, '"') and json_valid(value) then value ->> '$'
        when contains(value, '\u') and is_json_container(value) then json(value)::varchar
        else value
    end as value,
    call_id,
    name,
    -- A result that is nothing but an error is one, whatever the span's status.
    failed or regexp_matches(innermost.value, '^\{"error": ?"([^"\\]|\\.)+"\}$') as failed
from innermost;
