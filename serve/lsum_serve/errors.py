"""Every failure as one JSON shape. No message repeats any part of a request."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from lsum_serve.limits import is_upload
from lsum_serve.schema import ErrorReply, Problem, SummaryRequest, UploadRequest

RETRY_AFTER_S = 5


def unavailable(reason: str) -> HTTPException:
    return HTTPException(503, f"{reason} Try again.", {"Retry-After": str(RETRY_AFTER_S)})


def handle_errors(api: FastAPI) -> None:
    api.exception_handler(HTTPException)(_refused)
    api.exception_handler(RequestValidationError)(_invalid)
    api.exception_handler(Exception)(_failed)


async def _refused(request: Request, error: HTTPException) -> JSONResponse:
    if error.status_code == 400:  # FastAPI's word for a body that it cannot even decode
        kind = "a valid form" if is_upload(request.scope) else "valid JSON in UTF-8"
        error = HTTPException(422, f"The body is not {kind}.")
    reply = ErrorReply(error=Problem(status=error.status_code, message=error.detail))
    return JSONResponse(reply.model_dump(), error.status_code, error.headers)


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    problem = error.errors()[0]
    _, *place = problem["loc"]
    if problem["type"] == "json_invalid":
        message = f"The body is not valid JSON, at character {place[0]}."
    elif problem["type"] == "extra_forbidden":
        fields = (UploadRequest if is_upload(request.scope) else SummaryRequest).model_fields
        message = f"Unknown field. The fields are {', '.join(reversed(fields))}."
    elif place:
        message = f"{place[0]}: {problem['msg']}."
    else:
        message = 'Send a JSON object such as {"text": "..."}, with Content-Type: application/json.'
    return await _refused(request, HTTPException(422, message))


async def _failed(request: Request, _: Exception) -> JSONResponse:
    return await _refused(request, HTTPException(500, "The server failed. Its log has the cause."))
