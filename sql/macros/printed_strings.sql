-- The Python strings that follow a pattern in a repr, decoded. One that cannot be decoded is NULL.
create macro printed_strings(text, pattern) as
list_transform(
    regexp_extract_all(text, '(?s)' || pattern || '(''(?:[^''\\]|\\.)*''|"(?:[^"\\]|\\.)*")', 1),
    lambda quoted: try(python_string(quoted[2:-2]) ->> '$')
);
