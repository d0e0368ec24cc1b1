-- What stands between the quotes of a Python string, as a JSON string. An error if it is not one.
create macro python_string(text) as
json('"' || replace(replace(replace(replace(text, '\\', '\u005c'), '\''', ''''), '"', '\"'), '\x', '\u00') || '"');
