-- false_tool_rules: tools that a framework adds for its own purposes. Calls to them are not tool calls.
create temp table false_tool_rules as
select *
from (
    values
    ('google-adk', 'transfer_to_agent', '', 'handoff'),
    ('google-adk', 'set_model_response', '', 'answer'),
    ('llamaindex', 'handoff', '', 'handoff'),
    ('strands', 'handoff_to_agent', '', 'handoff'),
    ('strands', 'strands_structured_output', '', 'answer'),
    -- Its name is that of the output's class.
    ('strands', '[A-Z]\w*', '^(Successfully validated \w+ structured output$|Validation failed for \w+\.)', 'answer'),
    ('langgraph', 'transfer_(back_)?to_.*', '"goto": ?["\[]|^Command\(|^Successfully transferred', 'handoff'),
    ('openai-agents', 'transfer_to_.*', '^\{.assistant.:', 'handoff'),
    ('autogen', 'transfer_to_.*', '^Transferred to ', 'handoff'),
    ('dspy', 'finish', '^Completed\.$', 'other'),
    ('dspy', 'submit', '', 'answer'),
    ('smolagents', 'final_answer', '', 'answer'),
    ('pydantic-ai', 'final_result(_.*)?', '', 'answer')
) as rules (framework, name_pattern, result_pattern, role);
