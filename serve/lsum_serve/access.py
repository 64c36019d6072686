"""The API key. Only its digest travels, since Ray's dashboard shows an application's arguments."""

import hashlib
import hmac
import os
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from lsum_core.errors import UserError
from lsum_serve.errors import refusal
from lsum_serve.settings import ServeSettings

KEY_VARIABLE = "LSUM_API_KEY"


def with_key(settings: ServeSettings) -> ServeSettings:
    """Return the settings with the digest of the environment's API key, unless they have one."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if settings.api_key_sha256 or not key:
        return settings
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{KEY_VARIABLE} must be printable ASCII, to fit in a header.")
    return settings.model_copy(update={"api_key_sha256": _digest(key)})


def require_guarded(host: str, settings: ServeSettings) -> None:
    if not (is_loopback(host) or settings.api_key_sha256 or settings.allow_no_key):
        raise UserError(
            f"Anyone who can reach {host} could use this endpoint. Set {KEY_VARIABLE}, or accept "
            "that with --allow-no-key (allow_no_key in a Serve configuration)."
        )


def require_key_kept(previous: ServeSettings | None, settings: ServeSettings) -> None:
    had_key = previous is not None and previous.api_key_sha256
    if had_key and not (settings.api_key_sha256 or settings.allow_no_key):
        raise UserError(
            f"The running endpoint asks for a key, and this one would not. Set {KEY_VARIABLE}, or "
            "open it with --allow-no-key (allow_no_key in a Serve configuration). The model that "
            "was serving still is."
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


@dataclass(frozen=True)
class RequireKey:
    """Middleware that asks for the key before reading a body, except for the page and health."""

    app: ASGIApp
    digest: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and not _is_open(scope) and not self._has_key(scope):
            message = "Send the API key, as Authorization: Bearer KEY."
            app = refusal(HTTPException(401, message, {"WWW-Authenticate": "Bearer"}))
        await app(scope, receive, send)

    def _has_key(self, scope: Scope) -> bool:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        return hmac.compare_digest(_digest(key.strip()), self.digest) and scheme.lower() == "bearer"


def _is_open(scope: Scope) -> bool:
    path = scope["path"].removeprefix(scope.get("root_path", ""))
    return scope["method"] in ("GET", "HEAD") and not path.startswith("/v1/")
