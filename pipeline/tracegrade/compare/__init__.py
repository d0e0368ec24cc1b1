"""The regression gate: verdicts and their causes."""
