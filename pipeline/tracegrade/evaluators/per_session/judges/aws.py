"""AWS clients for judging, and what their errors mean for a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.errors import JudgeError, TracegradeError
from tracegrade.evaluators.per_session.judges.protocol import CallFailed, names_unknown_model, rejection

_THROTTLED = {"ThrottlingException", "TooManyRequestsException", "ServiceQuotaExceededException"}


def aws_client(service: str, timeout_seconds: float, connections: int, **config: Any) -> Any:
    """The SDK never retries: every request must pass the budget."""
    with _ends_the_run(f"connect to {service}"):
        timeouts = {"read_timeout": timeout_seconds, "connect_timeout": min(timeout_seconds, 10)}
        retries = {"total_max_attempts": 1}
        return client(service, **timeouts, retries=retries, max_pool_connections=connections, **config)


@contextmanager
def aws_failures(doing: str) -> Iterator[None]:
    """Raise CallFailed for what concerns one call, and JudgeError for what would fail them all."""
    from botocore import exceptions as sdk
    from botocore.parsers import ResponseParserError

    with _ends_the_run(doing):
        try:
            yield
        except sdk.ClientError as error:
            code, message = (error.response.get("Error", {}).get(key) or "" for key in ("Code", "Message"))
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            if code in _THROTTLED or status == 429:
                raise CallFailed("throttled", f"The service kept throttling: {message}") from error
            if code == "ModelTimeoutException" or status == 408:
                raise CallFailed("timeout", "The judge timed out.") from error
            if status >= 500 or status in (409, 424):
                raise CallFailed("unavailable", f"The service failed ({code}): {message}") from error
            if status in (401, 403, 404) or "Token" in code or names_unknown_model(message):
                raise
            raise rejection(message or code) from error
        except sdk.ReadTimeoutError as error:
            raise CallFailed("timeout", "The call timed out. Raise its timeout_seconds if it is only slow.") from error
        except sdk.ConnectionError as error:
            raise CallFailed("unreachable", f"{error}. Check the network, the region and AWS_ENDPOINT_URL.") from error
        except (sdk.HTTPClientError, sdk.IncompleteReadError, ResponseParserError) as error:
            raise CallFailed("lost", f"The reply was cut off: {error}") from error
        except sdk.ParamValidationError as error:
            raise rejection(str(error)) from error


@contextmanager
def _ends_the_run(doing: str) -> Iterator[None]:
    """A judge that cannot be used is a failed service, which has its own exit code."""
    try:
        with aws_errors(doing):
            yield
    except TracegradeError as error:
        raise JudgeError(str(error)) from error
