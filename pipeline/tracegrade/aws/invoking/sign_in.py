"""Bearer tokens for a machine or a test user. No message here quotes a token, a secret or a reply that may hold one."""

import base64
import re
import threading
import time
from collections.abc import Callable, Sequence
from http.client import HTTPException
from urllib.parse import quote, urlencode

import orjson

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.aws.invoking.http import check_url, post
from tracegrade.credentials import MASK
from tracegrade.errors import TracegradeError, UsageError

CLIENT_SECRET_VARIABLE = "TRACEGRADE_CLIENT_SECRET"
SHORTEST_SECRET = 12
_OAUTH_ERRORS = ("invalid_client", "invalid_grant", "invalid_request", "invalid_scope", "unauthorized_client")


class Secrets:
    """Every secret seen so far, so that it can be struck from whatever is written."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def add(self, *secrets: str) -> None:
        """A mock's short stand-in, such as `token`, is let be: striking it would damage ordinary text."""
        self._seen.update(secret for secret in secrets if len(secret) >= SHORTEST_SECRET)

    def struck_from(self, text: str) -> str:
        for secret in sorted(self._seen, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text


class Token:
    """An access token, fetched again when most of its life is over."""

    def __init__(self, fetch: Callable[[], tuple[str, float]], secrets: Secrets) -> None:
        self._fetch, self._secrets = fetch, secrets
        self._lock, self._value, self._stale_at = threading.Lock(), "", 0.0

    def current(self) -> str:
        with self._lock:  # One fetch at a time: a rotating refresh token can be used only once.
            if time.time() >= self._stale_at:
                value, seconds = self._fetch()
                if not re.fullmatch(r"[!-~]+", value):
                    raise TracegradeError("the access token that came back cannot be sent in a header.")
                self._secrets.add(value)
                self._value, self._stale_at = value, time.time() + seconds * 0.8
            return self._value


def machine_token(url: str, client_id: str, client_secret: str, scopes: Sequence[str], secrets: Secrets) -> Token:
    """OAuth's client credentials grant, as Cognito's token endpoint takes it."""
    host = check_url(url, carries_secret=True)
    basic = base64.b64encode(f"{quote(client_id, safe='')}:{quote(client_secret, safe='')}".encode()).decode()
    secrets.add(client_secret, basic)
    form = urlencode({"grant_type": "client_credentials"} | ({"scope": " ".join(scopes)} if scopes else {}))
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Authorization": f"Basic {basic}"}

    def fetch() -> tuple[str, float]:
        try:
            status, body = post(url, form.encode(), headers, timeout=30)
        except (OSError, HTTPException) as error:
            raise TracegradeError(f"cannot reach the token endpoint {host} ({type(error).__name__}).") from None
        if status != 200:
            reason = next((f", {code}" for code in _OAUTH_ERRORS if code.encode() in body), "")
            raise (TracegradeError if status >= 500 or status == 429 else UsageError)(
                f"the token endpoint {host} gave no token (HTTP {status}{reason}). "
                f"Check --token-url, --client-id, --oauth-scope and ${CLIENT_SECRET_VARIABLE}."
            )
        try:
            granted = orjson.loads(body)
            return str(granted["access_token"]), float(granted.get("expires_in", 300))
        except ValueError, LookupError, TypeError:
            raise UsageError(f"{host} answered without an access token. --token-url ends in /oauth2/token.") from None

    return Token(fetch, secrets)


def user_token(secret_id: str, region: dict[str, str], secrets: Secrets) -> Token:
    """A Cognito user whose refresh token is in Secrets Manager."""
    from botocore import UNSIGNED

    manager = client("secretsmanager", **region)
    cognito = client("cognito-idp", signature_version=UNSIGNED, **region)
    renew = f"Sign the user in again, and put the new refresh_token in the secret {secret_id}."

    def read() -> dict[str, str]:
        with aws_errors(f"read the test user's secret {secret_id}"):
            text = manager.get_secret_value(SecretId=secret_id).get("SecretString", "")
        try:
            saved: dict[str, str] = orjson.loads(text)
            secrets.add(saved["refresh_token"].strip(), saved.get("client_secret", "").strip())
            saved["client_id"].strip()
        except ValueError, LookupError, TypeError, AttributeError:
            raise UsageError(
                f"the secret {secret_id} must be JSON with refresh_token, client_id and, "
                "if the app client has one, client_secret."
            ) from None
        return saved

    def fetch() -> tuple[str, float]:
        saved = read()
        names = {"RefreshToken": "refresh_token", "ClientId": "client_id", "ClientSecret": "client_secret"}
        request = {name: saved[key].strip() for name, key in names.items() if saved.get(key)}
        with aws_errors(f"sign in with the secret {secret_id}"):
            try:
                granted = cognito.get_tokens_from_refresh_token(**request)["AuthenticationResult"]
            except cognito.exceptions.NotAuthorizedException, cognito.exceptions.RefreshTokenReuseException:
                raise UsageError(
                    f"Cognito refused the refresh token: it has expired, was revoked or rotated, or belongs to another "
                    f"app client. {renew}"
                ) from None
        if (rotated := granted.get("RefreshToken")) and rotated != request.get("RefreshToken"):
            secrets.add(rotated)
            try:
                with aws_errors(f"save the rotated refresh token in {secret_id}"):
                    text = orjson.dumps(saved | {"refresh_token": rotated}).decode()
                    manager.put_secret_value(SecretId=secret_id, SecretString=text)
            except TracegradeError as error:
                raise type(error)(f"{error} The old token is spent. {renew}") from None
        return granted["AccessToken"], granted.get("ExpiresIn", 300)

    return Token(fetch, secrets)
