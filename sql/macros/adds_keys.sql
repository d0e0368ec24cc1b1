-- True if `fuller` is a JSON object with all the keys of the object `given`, and more.
create macro adds_keys(fuller, given) as
case
    when fuller <> given and is_json_container(fuller) and is_json_container(given)
        then len(json_keys(fuller)) > len(json_keys(given)) and list_has_all(json_keys(fuller), json_keys(given))
end;
