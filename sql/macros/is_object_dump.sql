-- True for Python's repr of an object, which some instrumentations record where a message belongs.
create macro is_object_dump(text) as
regexp_matches(text, '^\[?([A-Z]\w+\(\w+=|<[\w.]+ object (at 0x|\w)|content=.* additional_kwargs=|id=''[\w-]+'' \w+=)');
