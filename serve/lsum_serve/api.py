"""The HTTP routes."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, File
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from lsum_core.documents.document import Document
from lsum_core.documents.prose import unwrapped
from lsum_core.models.card import Card
from lsum_serve.access import RequireKey
from lsum_serve.chat import ChatRequest, ChatStream, Completion, Model, Models
from lsum_serve.editing import add_editing_routes, add_form
from lsum_serve.errors import error_reply, handle_errors
from lsum_serve.events import EventStream
from lsum_serve.hugging_face import TaskReply, TaskRequest
from lsum_serve.legend import LEGEND
from lsum_serve.limits import (
    MAX_BODY_BYTES,
    MAX_SUMMARY_CHARACTERS,
    MAX_UPLOAD_BYTES,
    BodyLimit,
    unavailable,
)
from lsum_serve.origins import SameSiteOnly
from lsum_serve.pool import Pool
from lsum_serve.schema import (
    ONE_OF,
    BatchError,
    BatchInput,
    BatchReply,
    BatchRequest,
    BatchSummary,
    ErrorReply,
    Health,
    Input,
    Streamable,
    SummaryReply,
    SummaryRequest,
    UploadRequest,
)
from lsum_serve.settings import ServeSettings
from lsum_serve.uploads import Uploads, document_of

ERRORS = {
    401: "The server has an API key, and the request lacks it.",
    403: "The server has no API key, and the request is for a foreign host or from another site.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes, or with a file {MAX_UPLOAD_BYTES:,}.",
    422: "The body or the file is malformed, the text is empty, an option is out of bounds, or "
    "the summary is too long to check in time.",
    502: "The model is behind another endpoint, which gave no whole answer.",
    503: "The queue is full, or a replica is missing. Try again as Retry-After says.",
    504: "The body, or the answer, took longer than the server allows.",
}
PAGE = Path(__file__).with_name("page")
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def make_api(pool: Pool, settings: ServeSettings) -> FastAPI:
    api = FastAPI(
        title="lsum",
        summary="Drafts of biomedical research in plain language. Check each against its source.",
        version="1",
        # These pages would load scripts from another host, into the origin that has manuscripts.
        docs_url=None,
        redoc_url=None,
    )
    api.add_middleware(BodyLimit, seconds=settings.max_seconds)
    if settings.api_key_sha256:
        api.add_middleware(RequireKey, digest=settings.api_key_sha256)
    else:
        api.add_middleware(SameSiteOnly, allowed_hosts=settings.allowed_hosts)
    handle_errors(api)
    # This tells OpenAPI of the key. The middleware asks for it.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.api_key_sha256 else []
    _add_text_routes(api, pool, {"dependencies": keyed, "responses": _error_docs(*ERRORS)})

    @api.get("/v1/model", dependencies=keyed, responses=_error_docs(401, 403))
    async def model() -> Card:
        """Return the served model's name, settings, origin and scores."""
        return await pool.card()

    _add_chat_routes(api, pool, {"dependencies": keyed, "responses": _error_docs(*ERRORS)})

    @api.get("/healthz")
    async def alive() -> Health:
        """Answer 200 while the server is alive."""
        return Health()

    @api.get("/readyz", responses=_error_docs(503))
    async def ready() -> Health:
        """Answer 200 if a replica has its model loaded, or a request would start one."""
        if not await pool.is_ready():
            raise unavailable("No replica is running.")
        return Health()

    _add_page(api, settings)
    return api


def _add_page(api: FastAPI, settings: ServeSettings) -> None:
    @api.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=PAGE_HEADERS)

    @api.get("/docs", include_in_schema=False)
    async def docs() -> RedirectResponse:
        return RedirectResponse("openapi.json")

    @api.get("/page/server.json", include_in_schema=False)
    async def server() -> dict[str, Any]:
        return {
            "needs_key": bool(settings.api_key_sha256),
            "has_entailment": bool(settings.entailment),
            "flag_kinds": LEGEND,
            "max_body_bytes": MAX_BODY_BYTES,
            "max_upload_bytes": MAX_UPLOAD_BYTES,
            "max_summary_characters": MAX_SUMMARY_CHARACTERS,
        }

    api.mount("/page", StaticFiles(directory=PAGE))


def _add_text_routes(api: FastAPI, pool: Pool, route_options: dict[str, Any]) -> None:
    uploads = Uploads()
    add_editing_routes(api, pool, uploads, route_options)

    async def answer(document: Document, request: Streamable) -> SummaryReply | EventStream:
        if not request.stream:
            return await pool.summarize(document, request.summary_options())
        events = pool.stream(document, request.summary_options())
        return EventStream(await anext(events), events)

    async def summarize_file(request: Annotated[UploadRequest, File()]) -> Any:
        return await answer(await uploads.read(request.file), request)

    extra = add_form(
        api, "/v1/summarize", summarize_file, UploadRequest, response_model=SummaryReply
    )
    extra["responses"] = {"200": {"content": {EventStream.media_type: {}}}}

    @api.post("/v1/summarize", response_model=SummaryReply, openapi_extra=extra, **route_options)
    async def summarize(request: SummaryRequest) -> Any:
        """Write and check a plain-language summary of a text, of sections, or of a file."""
        return await answer(await document_of(request), request)

    @api.post("/v1/summarize/batch", **route_options)
    async def summarize_batch(request: BatchRequest) -> BatchReply:
        """Summarise several documents. Each is queued, and answered or refused, on its own."""

        async def one(given: BatchInput) -> BatchSummary | BatchError:
            try:
                if not given.has_one:
                    raise HTTPException(422, f"{ONE_OF}.")
                reply = await pool.summarize(await document_of(given), request.summary_options())
            except HTTPException as error:
                return BatchError(id=given.id, **vars(error_reply(error)))
            return BatchSummary(id=given.id, **vars(reply))

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(one(each)) for each in request.documents]
        return BatchReply(results=[task.result() for task in tasks])

    @api.post("/", **route_options)
    async def hugging_face(request: TaskRequest) -> list[TaskReply]:
        """Summarise a text for Hugging Face's `InferenceClient.summarization`."""
        options = request.options(pool.last_card.special_tokens)
        text = "\n".join(unwrapped(request.inputs.splitlines()))
        reply = await pool.summarize(Document("", text), options)
        return [TaskReply(summary_text=reply.summary, flags=reply.flags)]


def _add_chat_routes(api: FastAPI, pool: Pool, route_options: dict[str, Any]) -> None:
    @api.get("/v1/models", **route_options)
    async def models() -> Models:
        """List the one model that is served, for OpenAI's clients."""
        return Models(data=[Model(id=(await pool.card()).name)])

    streams: dict[str, Any] = {"responses": {"200": {"content": {ChatStream.media_type: {}}}}}

    @api.post(
        "/v1/chat/completions", response_model=Completion, openapi_extra=streams, **route_options
    )
    async def chat(request: ChatRequest) -> Any:
        """Summarise the user's last message, for OpenAI's clients. `flags` is an extra field."""
        document, card = await document_of(Input(text=request.text)), pool.last_card
        if not request.stream:
            return Completion.of(await pool.summarize(document, request.options_for(card)))
        events = pool.stream(document, request.options_for(card))
        usage = bool(request.stream_options and request.stream_options.include_usage)
        return ChatStream(await anext(events), events, card.name, usage)


def _error_docs(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorReply, "description": ERRORS[status]} for status in statuses}
