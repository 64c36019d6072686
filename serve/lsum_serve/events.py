"""A summary as server-sent events."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from lsum_serve.errors import FAILED, error_reply
from lsum_serve.schema import ErrorReply, SummaryProgress, SummaryReply, SummaryStarted

log = logging.getLogger("ray.serve")

Event = SummaryStarted | SummaryProgress | SummaryReply
NAMES = {
    SummaryStarted: "start",
    SummaryProgress: "progress",
    SummaryReply: "summary",
    ErrorReply: "error",
}


class EventStream(EventSourceResponse):
    def __init__(self, first: Event, rest: AsyncGenerator[Event, None]) -> None:
        # The caller awaits the first event, so that a refused request still gets its own status.
        self._rest = rest
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(self._encoded(first), headers=headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):  # Closing it cancels the work of a client that has left.
            await super().__call__(scope, receive, send)

    async def _encoded(self, first: Event) -> AsyncIterator[bytes]:
        yield self.encode(first)
        try:
            async for event in self._rest:
                yield self.encode(event)
        except HTTPException as error:
            yield self.encode(error_reply(error))
        except Exception:
            log.exception("A stream failed.")
            yield self.encode(error_reply(FAILED))

    def encode(self, event: Event | ErrorReply) -> bytes:
        return format_sse_event(event=NAMES[type(event)], data_str=event.model_dump_json())
