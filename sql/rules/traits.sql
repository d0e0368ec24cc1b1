-- has_trait: habits that a framework's spans do not show, and that only its name tells.
create temp macro has_trait(framework, trait) as
list_contains(
    case trait
        -- Its count of input tokens leaves out the cached ones.
        when 'counts_cache_apart' then ['claude-agent-sdk']
        -- A streamed call is recorded with empty arguments, whatever they were.
        when 'empties_arguments' then ['bedrock']
        -- A turn ends on a tool's result when the tool returns directly, or takes the structured response.
        when 'ends_on_results' then ['langgraph']
        -- A guardrail's agent is filed beside the agent that it checked.
        when 'files_guards_beside' then ['openai-agents']
        -- A tool's span has arguments that the framework added, and that are no defaults.
        when 'injects_state' then ['langgraph', 'llamaindex']
        -- Its agents run tools without a span for each.
        when 'leaves_tools_untraced' then ['haystack']
        -- An agent's arguments and result are recorded by name, even if there is only one.
        when 'names_values' then ['crewai', 'dspy', 'smolagents']
        -- A tool's result may be recorded as Python prints a ToolMessage.
        when 'prints_tool_messages' then ['langgraph']
        else error('no trait is named ' || trait)
    end,
    framework
);
