"""From records to spans, calls, turns and sessions."""
