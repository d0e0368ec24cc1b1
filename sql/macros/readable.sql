-- The text, unless it is blank, hidden, or a dump of an object.
create macro readable(text) as
case when not (is_redacted(text) or is_object_dump(text) or regexp_full_match(text, '\s*')) then text end;
