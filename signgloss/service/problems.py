"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from signgloss.model import errors

_MEDIA_TYPE = "application/problem+json"
_STATUS: dict[type[errors.SignglossError], int] = {
    errors.ModelError: 404,
    errors.VideoLimitError: 413,
    errors.NotVideoError: 415,
}


class Problem(BaseModel):
    type: str = Field(description="urn:signgloss: and the error's name, or about:blank.")
    title: str
    status: int
    detail: str = Field(description="The cause.")


def documented(descriptions: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """OpenAPI responses for these statuses."""
    content = {_MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {code: {"description": text, "content": content} for code, text in descriptions.items()}


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(errors.SignglossError)
    async def refused(_: Request, error: errors.SignglossError) -> JSONResponse:
        return _problem(_STATUS.get(type(error), 422), str(error), errors.problem_type(type(error)))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        findings = [{**finding, "loc": finding["loc"][1:]} for finding in error.errors()]
        return await refused(request, errors.OptionError(errors.explain(findings)))

    @app.exception_handler(HTTPException)
    async def misdirected(_: Request, error: HTTPException) -> JSONResponse:
        return _problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, __: ClientDisconnect) -> JSONResponse:
        return _problem(400, "the client left before the answer")

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> JSONResponse:
        return _problem(500, "the service failed; its log has the cause")


def _problem(
    status: int, detail: str, kind: str = "about:blank", headers: Mapping[str, str] | None = None
) -> JSONResponse:
    problem = Problem(type=kind, title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, _MEDIA_TYPE)
