"""Keeps other sites' pages away from a server that has no key.

A browser sends a page's forms to any address, loopback too. And a site can point its own name at
this machine, after which its scripts may read the answers (DNS rebinding).
"""

import socket
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from lsum_serve.errors import refusal

FOREIGN_HOST = (
    "This server has no API key, so it answers only to localhost, to its addresses and to the "
    "names given with --allowed-host."
)
CROSS_SITE = "This server has no API key, so it takes no requests from another site's page."


class SameSiteOnly:
    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._names = {_name(host) for host in ("localhost", socket.gethostname(), *allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = self._problem(scope) if scope["type"] == "http" else None
        await (refusal(HTTPException(403, problem)) if problem else self._app)(scope, receive, send)

    def _problem(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "localhost")  # A client that leaves it out is no browser.
        if not (_is_address(name := _name(host)) or name in self._names):
            return FOREIGN_HOST
        if scope["method"] in ("GET", "HEAD"):
            return None
        if site := headers.get("sec-fetch-site"):
            return None if site in ("same-origin", "none") else CROSS_SITE
        # Browsers send that header only to loopback and over TLS, and an Origin with every POST.
        origin = headers.get("origin")
        return None if origin is None or origin.partition("://")[2] == host else CROSS_SITE


def _name(host: str) -> str:
    """Return a Host header's name, in lower case and without its port, or "" if it has none."""
    try:
        return (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    """Return whether a host is an IP address, which, unlike a name, no site can rebind."""
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
