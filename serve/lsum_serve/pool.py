"""The replicas as the ingress sees them: a bounded queue, and Ray's failures as HTTP statuses."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ray import serve
from ray.exceptions import RayActorError, RayTaskError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle
from starlette.exceptions import HTTPException

from lsum_core.documents.document import Document
from lsum_core.errors import EndpointFailure, UserError
from lsum_core.models.card import Card
from lsum_core.summarizers.wordings import Wordings
from lsum_serve.events import Event
from lsum_serve.limits import unavailable
from lsum_serve.schema import Check, CheckReply, Options, SummaryReply, WordingsRequest
from lsum_serve.settings import ServeSettings

log = logging.getLogger("ray.serve")

CARD_SECONDS = 1  # After this wait for a replica, the card that was seen last is given.


def running_replicas(application: str, deployment: str) -> int | None:
    """Return how many replicas run, or None if Serve does not say."""
    if (status := serve.status().applications.get(application)) is None:
        return 0
    # Serve lists no deployments while `serve deploy` builds the application, or after that has
    # failed, though the earlier ones go on serving.
    if deployment not in status.deployments:
        return None
    states = status.deployments[deployment].replica_states
    return sum(count for state, count in states.items() if state == "RUNNING")


class Pool:
    def __init__(
        self, replicas: DeploymentHandle[Any], settings: ServeSettings, card: Card
    ) -> None:
        self._replicas, self.last_card = replicas, card
        self._seconds, self._scales_to_zero = settings.max_seconds, settings.min_replicas == 0

    async def summarize(self, document: Document, options: Options) -> SummaryReply:
        reply, card = await self._call("summarize", document, options, seconds=self._seconds)
        self.last_card = card
        return reply

    async def stream(self, document: Document, options: Options) -> AsyncGenerator[Event, None]:
        replicas = self._replicas.options(method_name="stream", stream=True)
        events: Any = replicas.remote(document, options)
        deadline = asyncio.get_running_loop().time() + self._seconds
        try:
            while True:
                with _as_http_errors(self._seconds):
                    async with asyncio.timeout_at(deadline):
                        event = await anext(events, None)
                if event is None:
                    return
                if isinstance(event, Card):
                    self.last_card = event
                else:
                    yield event
        except BaseException:  # The client has left, or its time is up.
            events.cancel()
            raise

    async def check(self, request: Check) -> CheckReply:
        return await self._call("check", request, seconds=self._seconds)

    async def wordings(self, request: WordingsRequest) -> Wordings:
        return await self._call("wordings", request, seconds=self._seconds)

    async def card(self) -> Card:
        """Return a replica's model card, or the last one seen if they are all busy or gone."""
        if not (self._scales_to_zero and await self._running() == 0):  # Asking would start one.
            with suppress(HTTPException):
                self.last_card = await self._call("card", seconds=CARD_SECONDS)
        return self.last_card

    async def is_ready(self) -> bool:
        """Return whether a replica runs, or min_replicas is 0, where only a request starts one."""
        return self._scales_to_zero or await self._running() != 0

    async def _running(self) -> int | None:
        # The controller is asked, since a question to a replica would wait in the queue.
        names = self._replicas.app_name, self._replicas.deployment_name
        return await asyncio.to_thread(running_replicas, *names)

    async def _call(self, method: str, *arguments: object, seconds: float) -> Any:
        response: Any = self._replicas.options(method_name=method).remote(*arguments)
        with _as_http_errors(seconds):
            async with asyncio.timeout(seconds):
                try:
                    return await response
                except asyncio.CancelledError:
                    response.cancel()
                    raise


@contextmanager
def _as_http_errors(seconds: float) -> Iterator[None]:
    try:
        yield
    except BackPressureError:
        raise unavailable("The queue is full.") from None
    # The request is not retried, since one that killed a replica would kill the next one too.
    except (RayActorError, DeploymentUnavailableError):
        raise unavailable("A replica was lost.") from None
    except TimeoutError:
        raise HTTPException(504, f"No answer came in {seconds:g} seconds.") from None
    except RayTaskError as error:
        if isinstance(error.cause, UserError):
            raise HTTPException(422, str(error.cause)) from None
        if isinstance(error.cause, EndpointFailure):  # Its message has the server's address.
            log.warning("%s", error.cause)
            raise HTTPException(502, "The model's server gave no whole answer.") from None
        raise
