-- How many expected calls are matched after one more step, whose `names` may come in any order.
-- A slice, or a nested lambda that captured `expected`, would copy all of it at each step.
create macro matched_after(expected, done, names) as
done + case
    when len(names) = 1 then coalesce(expected[done + 1] = names[1], false)::bigint
    else list_transform(
        [list_select(expected, range(done + 1, least(done + len(names), len(expected)) + 1))],
        lambda upcoming: supplied_prefix(upcoming, names)
    )[1]
end;
