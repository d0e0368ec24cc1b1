-- Every field that some shape gives a part of a message. `decode_part` says what they mean.
create macro part_fields(part) as
from_json(part, '{
    "type": "varchar", "block_type": "varchar", "text": "varchar", "content": "json", "thought": "boolean",
    "refusal": "varchar",
    "id": "varchar", "call_id": "varchar", "toolCallId": "varchar", "toolUseId": "varchar",
    "tool_use_id": "varchar", "tool_call_id": "varchar",
    "name": "varchar", "toolName": "varchar", "tool_name": "varchar",
    "arguments": "varchar", "input": "varchar", "args": "varchar", "tool_kwargs": "varchar",
    "response": "json", "result": "json", "output": "json", "is_error": "boolean", "status": "varchar",
    "function": {"name": "varchar", "arguments": "varchar"},
    "toolUse": {"toolUseId": "varchar", "name": "varchar", "input": "varchar"},
    "toolResult": {"toolUseId": "varchar", "status": "varchar", "content": "json"},
    "function_call": {"id": "varchar", "name": "varchar", "args": "varchar"},
    "functionCall": {"id": "varchar", "name": "varchar", "args": "varchar"},
    "functionResponse": {"id": "varchar", "name": "varchar", "response": "json"},
    "function_response": {"id": "varchar", "name": "varchar", "response": "json"}
}');
