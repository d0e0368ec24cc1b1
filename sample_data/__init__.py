"""A small export from before and after a planted fault. It ships in the wheel, for `tracegrade demo`."""
