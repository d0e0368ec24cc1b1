"""CloudWatch in, CloudWatch out, continuous scoring, and driving a live agent."""

from tracegrade.aws.invoking import invoke
from tracegrade.aws.publishing import publish
from tracegrade.aws.pulling import pull
from tracegrade.aws.watching import watch

__all__ = ["invoke", "publish", "pull", "watch"]
