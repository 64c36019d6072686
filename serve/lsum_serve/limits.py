"""How large a request may be, and how long it may take."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1_000_000
MAX_SECONDS = 600  # waiting included; a long summary takes minutes on a CPU


@dataclass(frozen=True)
class BodyLimit:
    """Starlette has one too, but its refusal is plain text, whatever the error handlers say."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, f"The body is over {MAX_BODY_BYTES:,} bytes.")
            return message

        await self.app(scope, counted, send)
