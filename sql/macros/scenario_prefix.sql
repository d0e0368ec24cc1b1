-- The scenario in a session id of the form <scenario>-<uuid4>, or NULL.
create macro scenario_prefix(session_id) as
case
    when strlen(session_id) > 37
        then nullif(
            regexp_extract(
                session_id, '(?i)^(.+)-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$', 1
            ),
            ''
        )
end;
