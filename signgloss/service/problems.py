"""Errors as RFC 9457 problem documents."""

import errno
import traceback
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from signgloss import errors
from signgloss.service.logs import log

_MEDIA_TYPE = "application/problem+json"
_STATUS: dict[type[errors.SignglossError], int] = {
    errors.ModelError: 404,
    errors.VideoLimitError: 413,
    errors.NotVideoError: 415,
}
_MEANINGS = {
    400: "The multipart form is malformed.",
    401: "The API key is missing or wrong.",
    403: "The request comes from another site's page.",
    404: "No model of that name is served.",
    408: "The upload stalled.",
    413: "The upload or the video is past a limit.",
    415: "The upload is not a video.",
    422: "The video is empty or damaged, or an option is wrong.",
    503: "The service is busy, short of memory, stopping or without a model. See Retry-After.",
}


class Problem(BaseModel):
    type: str = Field(description="urn:signgloss: and the error's name, or about:blank.")
    title: str
    status: int
    detail: str = Field(description="The cause.")


class UnavailableError(HTTPException):
    """Nothing is wrong with the request, and it may be sent again."""

    def __init__(self, cause: str) -> None:
        super().__init__(503, cause, {"Retry-After": "1"})


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI responses for these statuses."""
    content = {_MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {code: {"description": _MEANINGS[code], "content": content} for code in statuses}


def is_shortage(error: BaseException) -> bool:
    """Of memory or threads. It passes, and says nothing of the request or the model."""
    match error:
        case OSError(errno=errno.ENOMEM) | MemoryError():
            return True
        case RuntimeError():
            return str(error) == "can't start new thread"
    return False


def answer_for(error: BaseException) -> JSONResponse:
    if is_shortage(error):
        traceback.clear_frames(error.__traceback__)  # They hold the decoded pictures.
        log.error(f"short of memory or threads; consider a lower SIGNGLOSS_MAX_REQUESTS: {error!r}")
        error = UnavailableError("the service is short of memory")
    match error:
        case RequestValidationError():
            findings = [{**finding, "loc": finding["loc"][1:]} for finding in error.errors()]
            return answer_for(errors.OptionError(errors.explain(findings)))
        case errors.SignglossError():
            kind = type(error)
            return _problem(_STATUS.get(kind, 422), str(error), errors.problem_type(kind))
        case HTTPException():
            return _problem(error.status_code, error.detail, headers=error.headers)
        case ClientDisconnect():
            return _problem(400, "the client left before the answer")
    log.error("the request failed", exc_info=error)
    return _problem(500, "the service failed; its log has the cause")


async def _handle(_: Request, error: Exception) -> JSONResponse:
    return answer_for(error)


HANDLERS: dict[Any, Any] = {RequestValidationError: _handle, HTTPException: _handle}
"""In place of FastAPI's own. Every other error reaches the middleware."""


def _problem(
    status: int, detail: str, kind: str = "about:blank", headers: Mapping[str, str] | None = None
) -> JSONResponse:
    problem = Problem(type=kind, title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, _MEDIA_TYPE)
