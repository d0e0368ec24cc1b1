-- The attributes whose flag is true, as a list of `key` and `value`. Reading them into a map costs several times more.
create macro attributes_where(keys, texts, flags) as
list_zip(list_where(keys, flags), list_where(texts, flags))::struct(key varchar, value varchar)[];
