"""The one place that makes AWS clients, and that turns the SDK's errors into ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tracegrade.errors import TracegradeError, UsageError

_STALE_CREDENTIALS = {
    "ExpiredToken", "ExpiredTokenException", "InvalidAccessKeyId", "InvalidClientTokenId", "InvalidSignatureException",
    "InvalidToken", "RequestExpired", "SignatureDoesNotMatch", "UnrecognizedClientException",
}  # fmt: skip
_DENIED = {"403", "AccessDenied", "AccessDeniedException", "AllAccessDisabled", "UnauthorizedOperation"}
_ABSENT = {"404", "NoSuchBucket", "NoSuchKey", "ResourceNotFoundException"}
_SIGN_IN = "Sign in (`aws sso login` or `aws configure`), or name a profile in AWS_PROFILE."


def client(service: str, **config: Any) -> Any:
    """A boto3 client from the usual AWS configuration. `config` goes to `botocore.config.Config`.

    Each call has its own session, because sessions cannot be shared between threads. Clients can.
    """
    import boto3
    from botocore.config import Config

    with aws_errors(f"connect to {service}"):
        defaults = {"retries": {"mode": "standard"}, "user_agent_extra": "tracegrade"}
        try:
            return boto3.Session().client(service, config=Config(**defaults | config))
        except ValueError as error:
            raise UsageError(f"Cannot connect to {service}: {error}. Check AWS_ENDPOINT_URL and AWS_REGION.") from error


@contextmanager
def aws_errors(doing: str) -> Iterator[None]:
    """Explain whatever the SDK raises. `doing` completes "Cannot ...", as in `aws_errors("list s3://traces/")`."""
    from botocore import exceptions as sdk

    try:
        yield
    except sdk.ClientError as error:
        details = error.response.get("Error", {})
        code = details.get("Code", "")
        cause = f"Cannot {doing}: {(details.get('Message') or 'the request failed').rstrip('.')} ({code})."
        if code in _STALE_CREDENTIALS:
            raise UsageError(f"{cause} The AWS credentials are expired or wrong. {_SIGN_IN}") from error
        if code in _DENIED:
            remedy = f"Use a role that is allowed {error.operation_name} on it, or check AWS_PROFILE."
            raise UsageError(f"{cause} {remedy}") from error
        if code in _ABSENT:
            raise UsageError(f"{cause} Check the name, the account (AWS_PROFILE) and the region.") from error
        raise TracegradeError(cause) from error
    except (sdk.NoCredentialsError, sdk.PartialCredentialsError) as error:
        raise UsageError(f"Cannot {doing}: no AWS credentials were found. {_SIGN_IN}") from error
    except (sdk.SSOError, sdk.TokenRetrievalError, sdk.CredentialRetrievalError, sdk.ProfileNotFound) as error:
        raise UsageError(f"Cannot {doing}: {str(error).rstrip('.')}. {_SIGN_IN}") from error
    except sdk.NoRegionError as error:
        remedy = "Set AWS_DEFAULT_REGION, or a region in your AWS profile."
        raise UsageError(f"Cannot {doing}: no AWS region is set. {remedy}") from error
    except (sdk.ParamValidationError, sdk.ConfigParseError, sdk.InvalidRegionError) as error:
        raise UsageError(f"Cannot {doing}: {error}") from error
    except (sdk.ConnectionError, sdk.HTTPClientError) as error:
        remedy = "Check the network, the region and AWS_ENDPOINT_URL, then try again."
        raise TracegradeError(f"Cannot {doing}: {str(error).rstrip('.')}. {remedy}") from error
    except sdk.BotoCoreError as error:
        raise TracegradeError(f"Cannot {doing}: {error}") from error
