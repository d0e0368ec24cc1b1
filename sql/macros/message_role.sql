-- A message's role, from any shape's word or class name for it. NULL if the word is not a role.
create macro message_role(word) as
case replace(replace(lower(word), 'chunk', ''), 'message', '')
    when 'user' then 'user'
    when 'human' then 'user'
    when 'assistant' then 'assistant'
    when 'ai' then 'assistant'
    when 'model' then 'assistant'
    when 'chatbot' then 'assistant'
    when 'tool-call' then 'assistant'
    when 'system' then 'system'
    when 'developer' then 'system'
    when 'tool' then 'tool'
    when 'tool-response' then 'tool'
end;
