-- declared_tools: one row per distinct list of declared tools, in one shape.
create temp table tool_lists as
select
    span_key,
    arg_max(hash(tools_text), strlen(tools_text)) as tools_hash,
    tools_hash = hash('[]') as is_empty
from contents
where tools_text is not null
group by span_key;

create temp table declared_tools as
with texts as (
    select distinct tools_text from contents
    where tools_text is not null
),

-- An entry may itself be JSON inside a string, and Gemini's holds several functions.
each_entry as (
    select
        hash(tools_text) as tools_hash,
        unnest(try(from_json(tools_text, '["json"]'))) as given
    from texts
),

each_tool as (
    select
        tools_hash,
        unnest(coalesce(from_json(entry -> 'function_declarations', '["json"]'), [entry])) as tool
    from (
        select
            tools_hash,
            if(is_json_container(json_text(given)), json_text(given)::json, given) as entry
        from each_entry
    ) as entries
),

-- A macro's argument is evaluated wherever the macro names it, so each costly value is made a column first.
defined as (
    select
        tools_hash,
        first_found([tool -> 'function', tool -> 'toolSpec', tool]) as definition,
        case
            when not starts_with(tool, '"') then coalesce(definition ->> 'name', definition ->> 'type')
            when not is_object_dump(json_text(tool)) then json_text(tool)
            else nullif(regexp_extract(tool, '[( ]name=''([^'']+)', 1), '')
        end as name,
        definition ->> 'description' as description,
        first_found(json_extract(definition, [
            '$.parameters', '$.inputSchema', '$.input_schema', '$.parameters_json_schema', '$.parametersJsonSchema'
        ])) as given_schema
    from each_tool
),

described as (
    select
        *,
        json_text(given_schema) as schema_text
    from defined
)

select
    tools_hash,
    name,
    min(description) as description,
    min(tool_schema(schema_text)::varchar)::json as parameters
from described
where name is not null
group by tools_hash, name;

-- A list that was cut, or has an unknown shape, does not show that a tool was undeclared.
delete from tool_lists
where not is_empty and tools_hash not in (select tools_hash from declared_tools);

-- model_steps: one row per model request, with the tools that it offered.
create temp table model_steps as
with offered as (
    select
        steps.*,
        own.tools_hash as own_hash,
        agent.tools_hash as agent_hash
    from request_steps as steps
    left join tool_lists as own on steps.span_key = own.span_key
    left join tool_lists as agent on steps.context_key = agent.span_key
),

inherited as (
    select
        span_key,
        context_key,
        next_key,
        span_count,
        -- Attribute limits cut the list as the history grows, so an earlier whole one is believed first.
        last_value(if(has_dropped, null, own_hash) ignore nulls) over context as whole_hash,
        last_value(own_hash ignore nulls) over context as latest_hash,
        coalesce(whole_hash, agent_hash, latest_hash) as tools_hash,
        coalesce(whole_hash, agent_hash) is not null as tools_complete
    from offered
    window context as (partition by context_key order by span_key)
)

select
    * exclude (whole_hash, latest_hash),
    -- One agent span can cover several agents, as in a graph. They differ in their tools.
    min(span_key) over agent as first_key,
    lead(span_key) over agent as own_next_key
from inherited
window agent as (partition by context_key, tools_hash order by span_key)
