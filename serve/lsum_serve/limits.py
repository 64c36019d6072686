"""How large a request may be, and how long its body may take."""

import asyncio
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1_000_000
MAX_UPLOAD_BYTES = 50_000_000
MAX_HELD_BYTES = 1_000_000_000  # for all uploads in progress together
MAX_BATCH = 16
MAX_SUMMARY_CHARACTERS = 20_000  # for a summary that is sent to be checked
MAX_READING_SECONDS = 120
RETRY_AFTER_S = 5


def is_upload(scope: Scope) -> bool:
    kind = dict(scope.get("headers", ())).get(b"content-type", b"")
    return kind.lower().startswith(b"multipart/form-data")


def unavailable(reason: str) -> HTTPException:
    return HTTPException(503, f"{reason} Try again.", {"Retry-After": str(RETRY_AFTER_S)})


@dataclass
class BodyLimit:
    """Middleware that limits a body's size and time. Starlette's own never refuses in JSON."""

    app: ASGIApp
    seconds: float
    held: int = 0  # the bytes of all uploads in progress

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_file = is_upload(scope)
        size, limit = 0, MAX_UPLOAD_BYTES if is_file else MAX_BODY_BYTES
        deadline: float | None = asyncio.get_running_loop().time() + self.seconds

        async def counted() -> Message:
            nonlocal size, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(504, f"The body took over {self.seconds:g} seconds.") from None
            deadline = deadline if message.get("more_body") else None
            size += (more := len(message.get("body", b"")))
            self.held += more * is_file
            if size > limit:
                raise HTTPException(413, f"The request is over {limit // 10**6} MB.")
            if is_file and more and self.held > MAX_HELD_BYTES:
                raise unavailable("Too many files are being uploaded.")
            return message

        try:
            await self.app(scope, counted if scope["type"] == "http" else receive, send)
        finally:
            self.held -= size * is_file
