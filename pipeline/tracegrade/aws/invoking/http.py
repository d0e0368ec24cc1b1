"""POST requests that follow no redirect, so that a credential goes only where the user pointed it."""

import re
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from tracegrade.errors import UsageError

KEPT_BYTES = 2**16
_LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def check_url(url: str, *, carries_secret: bool) -> str:
    """The URL's host. Messages name only that, because the rest can hold a key."""
    try:
        parts = urlsplit(url)
        well_formed = re.fullmatch(r"[!-~]+", url) and parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        well_formed = False
    if not well_formed or not parts.hostname or "@" in parts.netloc:
        raise UsageError("a URL must start with http:// or https://, and hold no spaces, user name or password.")
    if carries_secret and parts.scheme == "http" and not _LOOPBACK.fullmatch(parts.hostname):
        raise UsageError(f"credentials are not sent to {parts.netloc} unencrypted. Use an https:// URL.")
    return parts.netloc


def post(url: str, body: bytes, headers: dict[str, str], timeout: float) -> tuple[int, bytes]:
    """The status and the start of the body. The rest is read too: a streamed answer is over only when it ends."""
    is_local = _LOOPBACK.fullmatch(urlsplit(url).hostname or "")
    opener = build_opener(_NoRedirects, ProxyHandler({} if is_local else None))
    try:
        reply = opener.open(Request(url, body, headers), timeout=timeout)
    except HTTPError as refusal:
        reply = refusal
    with reply:
        start = reply.read(KEPT_BYTES)
        while reply.read(KEPT_BYTES):
            pass
        return reply.status, start
