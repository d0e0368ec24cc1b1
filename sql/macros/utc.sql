-- Nanoseconds since the epoch as a timestamp.
create macro utc(ns) as
make_timestamp(ns // 1000);
