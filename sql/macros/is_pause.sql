-- True for the errors that frameworks raise to pause for approval or to pass control. They are not failures.
create macro is_pause(error) as
regexp_matches(error, '^\W*(\w+\.)*(GraphInterrupt|NodeInterrupt|Interrupt|InterruptException|ParentCommand|ApprovalRequired|CallDeferred|Command)\b(\(|:|$)');
