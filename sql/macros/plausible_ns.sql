-- Nanoseconds since the epoch, or NULL for zero, which means unset, and for anything before 1970 or after 2115.
create macro plausible_ns(ns) as
if(ns > 0 and ns < 4600000000000000000, ns, null);
