-- scope_rules: what each instrumentation scope is. The first pattern that matches the whole scope name wins.
--   framework  an agent framework: it is read, and it gives every turn an agent span
--   library    read, but it may record model calls alone
--   client     left out, because it repeats the framework's model spans
--   plumbing   left out, and never worth a finding
-- Any other scope is left out and named in a finding.
create temp table scope_rules as
select
    *,
    row_number() over () as priority
from (
    values
    ('strands\.telemetry\.tracer|strands-agents|@strands-agents/sdk', 'strands', 'framework'),
    ('.*instrumentation[.-]lang(chain|graph).*', 'langgraph', 'framework'),
    ('.*instrumentation[.-]openai[_-]agents.*', 'openai-agents', 'framework'),
    ('.*instrumentation[.-]llama[_-]?index.*', 'llamaindex', 'framework'),
    ('.*instrumentation[.-]google[_-]adk|gcp\.vertex\.agent', 'google-adk', 'framework'),
    ('.*instrumentation[.-]claude[_-]agent[_-]sdk', 'claude-agent-sdk', 'framework'),
    ('.*instrumentation[.-]vercel-ai|ai', 'vercel-ai', 'framework'),
    ('.*instrumentation[.-]crewai.*', 'crewai', 'framework'),
    ('.*instrumentation[.-]smolagents', 'smolagents', 'framework'),
    ('.*instrumentation[.-]agno', 'agno', 'framework'),
    ('.*instrumentation[.-]haystack|haystack', 'haystack', 'framework'),
    ('.*instrumentation[.-]pydantic[_-]ai|pydantic-ai', 'pydantic-ai', 'framework'),
    ('.*instrumentation[.-]autogen.*|autogen[ _-].*', 'autogen', 'framework'),
    ('.*instrumentation[.-]dspy', 'dspy', 'framework'),
    ('opentelemetry\.instrumentation\.ag2', 'ag2', 'framework'),
    ('@mastra/.*', 'mastra', 'framework'),
    ('agent_framework.*', 'agent-framework', 'framework'),
    ('semantic_kernel\..*', 'semantic-kernel', 'framework'),
    ('opentelemetry\.instrumentation\.botocore.*|@opentelemetry/instrumentation-aws-sdk', null, 'client'),
    ('com\.anthropic\.sdk\..*', null, 'client'),
    ('.*instrumentation[.-](httpx|urllib3?|requests|aiohttp_(client|server)|http|undici|grpc)', null, 'plumbing'),
    ('.*instrumentation[.-](starlette|fastapi|asgi|wsgi|flask|django|express|threading)', null, 'plumbing'),
    ('.*instrumentation[.-]mcp|mcp-python-sdk', null, 'plumbing'),
    ('(opentelemetry|openinference|amazon\.opentelemetry\.distro)\.instrumentation\..*', null, 'library'),
    ('(@traceloop/|@arizeai/openinference-|@aws/aws-distro-opentelemetry-)instrumentation-.*', null, 'library'),
    ('traceloop\.tracer|gen_ai|opentelemetry\.util\.genai.*', null, 'library')
) as rules (scope_pattern, framework, treatment);

-- flat_scopes: instrumentations that give all their spans one parent. Nesting is then told from the times.
create temp table flat_scopes as
select *
from (values ('@traceloop/instrumentation-langchain')) as rules (scope);
