"""How large a request may be, and how long it may take."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1_000_000
MAX_SECONDS = 600  # waiting included; a long summary takes minutes on a CPU
MAX_UPLOAD_BYTES = 50_000_000
MAX_READING_SECONDS = 120


def is_upload(scope: Scope) -> bool:
    kind = dict(scope.get("headers", ())).get(b"content-type", b"")
    return kind.lower().startswith(b"multipart/form-data")


@dataclass(frozen=True)
class BodyLimit:
    """Starlette has one too, but its refusal is plain text, whatever the error handlers say."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size, limit = 0, MAX_UPLOAD_BYTES if is_upload(scope) else MAX_BODY_BYTES

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise HTTPException(413, f"The body is over {limit:,} bytes.")
            return message

        await self.app(scope, counted, send)
