"""The routes with which a writer finishes a summary: reading, checking, rewording and saving."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from fastapi import FastAPI, File, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from lsum_core.documents.document import Document
from lsum_core.documents.selection import checked_text, written_text
from lsum_core.summarizers.wordings import Wordings
from lsum_core.text.as_sent import locator
from lsum_core.text.span import Span
from lsum_serve.limits import MAX_SUMMARY_CHARACTERS
from lsum_serve.pool import Pool
from lsum_serve.schema import (
    Check,
    CheckedReply,
    CheckOptions,
    CheckRequest,
    CheckUpload,
    Input,
    Paper,
    ReadUpload,
    WordingsRequest,
)
from lsum_serve.uploads import UploadRoute, Uploads, document_of
from lsum_serve.word import MEDIA_TYPE, WordRequest


def add_editing_routes(api: FastAPI, pool: Pool, uploads: Uploads, options: dict[str, Any]) -> None:
    async def read_file(request: Annotated[ReadUpload, File()]) -> Paper:
        return Paper.of(await uploads.read(request.file))

    @api.post("/v1/read", openapi_extra=add_form(api, "/v1/read", read_file, ReadUpload), **options)
    async def read(request: Input) -> Paper:
        """Return a text or a file as it is understood, in sections that the other routes take."""
        return Paper.of(await document_of(request))

    async def checked(
        document: Document, sent: str | None, summary: str, how: CheckOptions
    ) -> CheckedReply:
        if len(summary) > MAX_SUMMARY_CHARACTERS:
            raise HTTPException(422, f"The summary has over {MAX_SUMMARY_CHARACTERS:,} characters.")
        source = checked_text(document)
        found = await pool.check(
            Check(text=source, summary=summary, contradictions=how.contradictions)
        )
        reply = CheckedReply(
            **vars(found), source=source, summary=summary, notes=list(document.notes)
        )
        return reply if sent is None else await asyncio.to_thread(_as_sent, reply, sent)

    async def check_files(request: Annotated[CheckUpload, File()]) -> CheckedReply:
        given = request.file
        document = await (uploads.read(given) if given else document_of(Input(text=request.text)))
        own = request.summary_file
        summary = written_text(await uploads.read(own)) if own else request.summary or ""
        return await checked(document, request.text, summary, request)

    @api.post(
        "/v1/check", openapi_extra=add_form(api, "/v1/check", check_files, CheckUpload), **options
    )
    async def check(request: CheckRequest) -> CheckedReply:
        """Flag what to look at in a summary, against the whole of a text, sections or a file."""
        return await checked(await document_of(request), request.text, request.summary, request)

    @api.post("/v1/wordings", **options)
    async def wordings(request: WordingsRequest) -> Wordings:
        """Offer verified wordings of a source's sentence, and explain a sentence's terms."""
        return await pool.wordings(request)

    word: dict[str, Any] = {"responses": {"200": {"content": {MEDIA_TYPE: {}}}}}

    @api.post("/v1/word", response_class=Response, openapi_extra=word, **options)
    async def as_word(request: WordRequest) -> Response:
        """Return paragraphs as a Word file."""
        return Response(await asyncio.to_thread(request.file), media_type=MEDIA_TYPE)


def add_form(
    api: FastAPI, path: str, route: Callable[..., Any], form: type[BaseModel], **options: Any
) -> dict[str, Any]:
    """Add a route for forms with files, and return what tells OpenAPI of it on the one for JSON."""
    api.router.add_api_route(
        path,
        route,
        methods=["POST"],
        include_in_schema=False,
        route_class_override=UploadRoute,
        **options,
    )
    return {
        "requestBody": {"content": {"multipart/form-data": {"schema": form.model_json_schema()}}}
    }


def _as_sent(reply: CheckedReply, sent: str) -> CheckedReply:
    """Return the reply with its spans in the text that the caller has."""
    locate = locator(reply.source, sent)

    def moved(spans: list[Span]) -> list[Span]:
        return [found for found in map(locate, spans) if found]

    flags = [replace(each, source=moved(each.source)) for each in reply.flags]
    evidence = [replace(each, source=moved(each.source)) for each in reply.evidence]
    return reply.model_copy(update={"flags": flags, "evidence": evidence, "source": sent})
