"""The HTTP routes."""

from typing import Annotated, Any

from fastapi import FastAPI, File
from fastapi.responses import RedirectResponse

from lsum_core.documents.document import Document
from lsum_core.models.card import Card
from lsum_serve.errors import handle_errors, unavailable
from lsum_serve.limits import MAX_BODY_BYTES, MAX_SECONDS, MAX_UPLOAD_BYTES, BodyLimit
from lsum_serve.pool import Pool
from lsum_serve.schema import ErrorReply, SummaryReply, SummaryRequest, UploadRequest
from lsum_serve.uploads import UploadRoute, Uploads

ERRORS = {
    413: f"The body is over {MAX_BODY_BYTES:,} bytes, or with a file {MAX_UPLOAD_BYTES:,}.",
    422: "The body or the file is malformed, the text is empty, or an option is out of bounds.",
    503: "The queue is full, or a replica is missing. Try again as Retry-After says.",
    504: f"No answer came in {MAX_SECONDS} seconds.",
}


def make_api(pool: Pool) -> FastAPI:
    api = FastAPI(
        title="lsum",
        summary="Drafts of biomedical research in plain language. Check each against its source.",
        version="1",
        redoc_url=None,
    )
    api.add_middleware(BodyLimit)
    handle_errors(api)

    uploads = Uploads()

    async def summarize_file(request: Annotated[UploadRequest, File()]) -> SummaryReply:
        document = await uploads.read(request.file.filename or "", await request.file.read())
        return await pool.summarize(document, request.alone())

    api.router.add_api_route(
        "/v1/summarize",
        summarize_file,
        methods=["POST"],
        include_in_schema=False,
        route_class_override=UploadRoute,
    )
    form = {"multipart/form-data": {"schema": UploadRequest.model_json_schema()}}

    @api.post(
        "/v1/summarize",
        responses=_documented(*ERRORS),
        openapi_extra={"requestBody": {"content": form}},
    )
    async def summarize(request: SummaryRequest) -> SummaryReply:
        """Write a plain-language summary of a text, or of an uploaded file."""
        return await pool.summarize(Document("", request.text), request.alone())

    @api.get("/v1/model", responses=_documented(503))
    async def model() -> Card:
        """The served model's name, settings, origin and scores."""
        return await pool.card()

    @api.get("/healthz")
    async def alive() -> dict[str, str]:
        """The server is alive."""
        return {"status": "ok"}

    @api.get("/readyz", responses=_documented(503))
    async def ready() -> dict[str, str]:
        """At least one replica has its model loaded."""
        if not await pool.is_ready():
            raise unavailable("No replica is running.")
        return {"status": "ok"}

    @api.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    return api


def _documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorReply, "description": ERRORS[status]} for status in statuses}
