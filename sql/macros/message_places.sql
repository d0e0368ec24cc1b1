-- What a document holds where its shape keeps messages, then (the last three) where it keeps the system prompt.
create macro message_places(document) as
json_extract(document, [
    -- LangChain and LangGraph, bare and as OpenLLMetry wraps them; OpenAI, Converse, Vercel and LlamaIndex requests
    '$.messages', '$.inputs.messages', '$.outputs.messages', '$.input.messages', '$.output.messages',
    '$.kwargs.messages', '$.args[0].messages', '$.generations[0]', '$[0].update.messages', '$.update.messages',
    -- Gemini and ADK
    '$.contents', '$.new_message', '$.candidates',
    -- Converse, Chat Completions and Responses
    '$.output.message', '$.choices', '$.output', '$.input',
    -- LlamaIndex
    '$.result.response', '$.response',
    '$.system', '$.config.system_instruction', '$.instructions'
]);
