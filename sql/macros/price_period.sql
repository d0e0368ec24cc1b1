-- The half hour in which a request is priced. Prices change by date, and some by time of day.
create macro price_period(start_ns) as
make_timestamp(start_ns // 1800000000000 * 1800000000);
