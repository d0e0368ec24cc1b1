"""CloudWatch in, CloudWatch out, continuous scoring, and driving a live agent."""

from tracegrade.aws.invoking import InvokeResult, invoke
from tracegrade.aws.publishing import Publication, publish
from tracegrade.aws.pulling import PullResult, pull
from tracegrade.aws.watching import WatchedWindow, watch

__all__ = ["InvokeResult", "Publication", "PullResult", "WatchedWindow", "invoke", "publish", "pull", "watch"]
