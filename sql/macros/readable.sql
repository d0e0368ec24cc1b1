-- The text, unless it is blank, hidden, or a dump of an object. What a model heard or said may be code, and stays.
create macro readable(text, is_verbatim := false) as
case
    when not (is_redacted(text) or (not is_verbatim and is_object_dump(text)) or regexp_full_match(text, '\s*'))
        then text
end;
