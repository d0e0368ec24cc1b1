-- True if two records of arguments cannot be of one call. Either may have keys that the other lacks.
create macro arguments_differ(one, other) as
case
    when one <> other and is_json_container(one) and is_json_container(other)
        then not (json_contains(one, other) or json_contains(other, one))
    else false
end;
