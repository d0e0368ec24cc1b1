-- role_rules: the part that a span plays. The first row whose three patterns all match wins; with none it is `other`.
-- Markers are the identifying attributes, as stage/fields.sql writes them, and then `scope=NAME`.
-- Besides the roles that users see:
--   chain  the agent, if no other agent encloses it
--   guard  checks the agent: what runs inside it does not speak to the user
--   step   holds messages, which are read only when the trace has no model spans
create temp table role_rules as
select
    *,
    row_number() over () as priority
from (
    values
    -- An MCP client may add its attributes to the framework's own tool span.
    ('*', 'op=execute_tool .*mcp', 'execute_tool .*', 'tool'),
    -- Spans that look like a part and are not.
    ('*', 'mcp', '.*', 'other'),
    ('google-adk', '.*', 'execute_tool \(merged.*', 'other'),
    ('llamaindex', 'oi=llm', '.*\._prepare_chat_with_tools', 'other'),
    ('openai-agents', 'oi=tool', 'handoff( to .*)?', 'handoff'),
    ('*', 'op=(agent_)?handoff|tl=handoff', '.*', 'handoff'),
    ('*', 'op=(create_agent|embeddings|retrieval)|request=(embedding|rerank)', '.*', 'other'),
    ('langgraph', 'oi=(chain|agent) .*graph_node', '.*', 'other'),
    -- An agent's steps, which must not pass for it when its span is lost.
    ('smolagents', 'oi=chain', 'Step \d+', 'other'),
    ('haystack', 'oi=chain', '\w*PromptBuilder\.\w+', 'other'),
    ('dspy', 'oi=chain', '\w+Adapter\.\w+|Predict\(.*', 'other'),
    ('openai-agents', 'oi=chain', 'turn', 'other'),
    ('llamaindex', 'oi=chain', '(BaseWorkflowAgent|AgentWorkflow)\.\w+_\w+', 'other'),
    -- Frameworks' own spellings.
    ('openai-agents', 'oi=guardrail', '.*', 'guard'),
    ('mastra', 'op=processor_run', '.*', 'guard'),
    -- It covers the agent's whole loop, and has the only count of its tokens.
    ('mastra', 'op=chat', '.*', 'agent'),
    ('langgraph', 'oi=agent', '.*', 'chain'),
    ('langgraph', 'op=workflow', 'workflow Runnable\w+', 'chain'),
    ('langgraph', 'op=execute_tool|tl=task .*scope=@traceloop/\S+', '.*', 'tool'),
    ('llamaindex', 'tl=task .*tool_name', '.*', 'tool'),
    ('llamaindex', 'tl=task', '.*Tool\.task', 'tool'),
    ('llamaindex', 'tl=task', 'run\.task', 'chain'),
    ('llamaindex', 'op=chat|request=chat', '.*', 'model'),
    ('llamaindex', 'tl=task', '.*', 'step'),
    ('*', 'adk_request', 'call_llm', 'model'),
    ('*', 'ai=ai\.(generate|stream)(text|object)\.do\w+', '.*', 'model'),
    ('*', 'ai=ai\.(generate|stream)(text|object)', '.*', 'agent'),
    ('*', 'ai=ai\.toolcall', '.*', 'tool'),
    ('pydantic-ai', '.*', 'agent run', 'agent'),
    ('pydantic-ai', 'tool_name', 'running tool.*', 'tool'),
    ('strands', 'op=invoke_(swarm|graph)', '.*', 'agent'),
    -- The conventions. Where a span carries both, OpenInference decides.
    ('*', 'oi=agent', '.*', 'agent'),
    ('*', 'oi=llm', '.*', 'model'),
    ('*', 'oi=tool', '.*', 'tool'),
    ('*', 'oi=chain', '.*', 'chain'),
    ('*', 'oi=\w+', '.*', 'other'),
    ('*', 'op=invoke_(agent|workflow)', '.*', 'agent'),
    ('*', 'op=(chat|generate_content|text_completion|chat\.(streaming_)?completions)', '.*', 'model'),
    ('*', 'op=execute_tool|tl=tool', '.*', 'tool'),
    ('*', 'request=(chat|completion)', '.*', 'model'),
    ('*', 'tl=(workflow|agent)', '.*', 'agent')
) as rules (framework, marker_pattern, name_pattern, role);
