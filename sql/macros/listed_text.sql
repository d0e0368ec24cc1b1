-- The words of a message whose content, a list of text and image blocks, was recorded as one JSON string.
create macro listed_text(text) as
case
    when (text ^@ '[{"type": "text"' or text ^@ '[{"type": "image') and json_valid(text)
        then array_to_string(text ->> '$[*].text', chr(10))
    else text
end;
