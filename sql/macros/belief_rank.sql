-- Orders a trace's conflicting ids: spans before log records, the earliest first, and ties the same way on every run.
create macro belief_rank(kind, start_ns, id) as
((kind <> 'span')::bigint << 62) + (start_ns >> 10 << 8) + (hash(id) % 256)::bigint;
