-- True for the errors that frameworks raise to pause for approval or to pass control. They are not failures.
create macro is_pause(error) as
regexp_matches(
    error,
    '^\W*(\w+\.)*((Graph|Node)?Interrupt|InterruptException|(Parent)?Command|ApprovalRequired|CallDeferred)\b(\(|:|$)'
);
