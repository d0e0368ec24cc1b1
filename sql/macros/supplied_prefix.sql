-- How many of `wanted`, from its start, can be matched one to one with items of `supply`.
create macro supplied_prefix(wanted, supply) as
coalesce(
    list_min(list_transform(
        list_distinct(wanted),
        lambda item: list_where(range(len(wanted)), list_transform(wanted, lambda other: other = item))[
            len(list_filter(supply, lambda other: other = item)) + 1
        ]
    )),
    len(wanted)
);
