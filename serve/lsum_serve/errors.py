"""Every failure as one JSON shape. No message repeats any part of a request."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from lsum_serve.limits import is_upload
from lsum_serve.schema import ErrorReply, Problem

FAILED = HTTPException(500, "The server failed. Its log has the cause.")


def handle_errors(api: FastAPI) -> None:
    api.exception_handler(HTTPException)(_refused)
    api.exception_handler(RequestValidationError)(_invalid)
    api.exception_handler(Exception)(_failed)


def error_reply(error: HTTPException) -> ErrorReply:
    return ErrorReply(error=Problem(status=error.status_code, message=error.detail))


def refusal(error: HTTPException) -> JSONResponse:
    return JSONResponse(error_reply(error).model_dump(), error.status_code, error.headers)


async def _refused(request: Request, error: HTTPException) -> JSONResponse:
    if error.status_code == 400:  # FastAPI gives 400 for a body that it cannot even decode.
        kind = "a valid form" if is_upload(request.scope) else "valid JSON in UTF-8"
        error = HTTPException(422, f"The body is not {kind}.")
    return refusal(error)


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    problem = error.errors()[0]
    place = list(map(str, problem["loc"][1:]))
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "json_invalid":
        message = f"The body is not valid JSON, at character {place[0]}."
    elif problem["type"] == "extra_forbidden":  # The name is the user's text, so it is left out.
        inside = f" in {'.'.join(place[:-1])}" if place[1:] else ""
        message = f"Unknown field{inside}. /openapi.json lists the fields."
    elif place:
        message = f"{'.'.join(place)}: {reason}."
    elif problem["type"] == "value_error":
        message = f"{reason}."
    else:
        message = 'Send a JSON object such as {"text": "..."}, with Content-Type: application/json.'
    return refusal(HTTPException(422, message))


async def _failed(_: Request, __: Exception) -> JSONResponse:
    return refusal(FAILED)
