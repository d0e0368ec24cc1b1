"""From archives to sessions: stage each file once, build slices of whole traces, and roll them up for a run."""

from tracegrade.reconstruct.loading import load, reuse

__all__ = ["load", "reuse"]
