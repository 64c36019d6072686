"""Reading an uploaded file, or a text that was sent, into a document."""

import asyncio

import ray
from fastapi import UploadFile
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.routing import Match
from starlette.types import Scope

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_serve.limits import MAX_READING_SECONDS, MAX_UPLOAD_BYTES, is_upload, unavailable
from lsum_serve.schema import Content

READERS, MOST_WAITING = 2, 16


class UploadRoute(APIRoute):
    """A route that matches only multipart forms, and leaves JSON to the next route on its path."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if is_upload(scope) else (Match.NONE, {})


class Uploads:
    """Reads each upload in another process, so that a slow or damaged file harms only that one."""

    def __init__(self) -> None:
        MultiPartParser.spool_max_size = MAX_UPLOAD_BYTES  # A larger file would be written to disk.
        self._readers, self._open = asyncio.Semaphore(READERS), 0

    async def read(self, file: UploadFile) -> Document:
        name, content = file.filename or "", await file.read()
        await file.close()
        if self._open >= READERS + MOST_WAITING:
            raise unavailable("Too many files are waiting to be read.")
        self._open += 1
        try:
            async with self._readers:
                outcome = await _in_a_worker(name, content)
        finally:
            self._open -= 1
        if isinstance(outcome, str):
            raise HTTPException(422, outcome)
        return outcome


async def document_of(given: Content) -> Document:
    try:
        return await asyncio.to_thread(given.document)
    except UserError as error:
        raise HTTPException(422, str(error)) from None


async def _in_a_worker(name: str, content: bytes) -> Document | str:
    task = ray.remote(num_cpus=0, max_retries=0)(_read).remote(name, content)
    try:
        async with asyncio.timeout(MAX_READING_SECONDS):
            return await task
    except TimeoutError:
        return f"The file could not be read in {MAX_READING_SECONDS} seconds. Send its text."
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
        return "The file could not be read. Send its text."
    finally:
        ray.cancel(task, force=True)  # This does nothing if the task has finished.


def _read(name: str, content: bytes) -> Document | str:
    """Return the document, or a refusal. Ray would log an exception, with some of the file."""
    from lsum_core.documents.read import read_upload

    try:
        return read_upload(name, content)
    except UserError as error:
        return str(error)
