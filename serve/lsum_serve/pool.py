"""The replicas as the ingress sees them: a bounded queue, and Ray's failures as HTTP statuses."""

import asyncio
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayActorError, RayTaskError
from ray.serve._private.common import DeploymentID
from ray.serve.context import _get_global_client
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle, DeploymentResponse
from starlette.exceptions import HTTPException

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_serve.errors import unavailable
from lsum_serve.limits import MAX_SECONDS
from lsum_serve.schema import Options, SummaryReply

CARD_SECONDS = 1


def running_replicas(application: str, deployment: str) -> int:
    # `serve.status` lists none while `serve deploy` builds an application, or after that failed.
    client = _get_global_client(raise_if_no_controller_running=False)
    running = ray.get(client._controller._all_running_replicas.remote()) if client else {}
    return len(running.get(DeploymentID(deployment, application), ()))


class Pool:
    def __init__(self, replicas: DeploymentHandle[Any]) -> None:
        self._replicas = replicas
        self._card: Card | None = None

    async def summarize(self, document: Document, options: Options) -> SummaryReply:
        try:
            reply, self._card = await self._call(
                "summarize", document, options, seconds=MAX_SECONDS
            )
        except RayTaskError as error:
            if isinstance(error.cause, UserError):
                raise HTTPException(422, str(error.cause)) from None
            raise
        return reply

    async def card(self) -> Card:
        """A replica's own, or while they are all busy, the one that came with the last reply."""
        with suppress(HTTPException):
            self._card = await self._call("card", seconds=CARD_SECONDS)
        if self._card is None:
            raise unavailable("No replica has answered yet.")
        return self._card

    async def is_ready(self) -> bool:
        """Asks the controller, since a question to a replica would wait in the queue."""
        names = self._replicas.app_name, self._replicas.deployment_name
        return await asyncio.to_thread(running_replicas, *names) > 0

    async def _call(self, method: str, *arguments: object, seconds: float) -> Any:
        response: Any = self._replicas.options(method_name=method).remote(*arguments)
        try:
            async with asyncio.timeout(seconds):
                return await _unless_abandoned(response)
        except BackPressureError:
            raise unavailable("The queue is full.") from None
        # Not retried here: a request that killed one replica would kill the next one too.
        except (RayActorError, DeploymentUnavailableError):
            raise unavailable("A replica was lost.") from None
        except TimeoutError:
            raise HTTPException(504, f"No answer came in {seconds} seconds.") from None


async def _unless_abandoned(response: DeploymentResponse[Any]) -> Any:
    try:
        return await response
    except asyncio.CancelledError:  # the client has left, or its time is up
        response.cancel()
        raise
