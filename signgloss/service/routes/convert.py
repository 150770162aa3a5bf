"""POST /v1/convert"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, FailFast, Field, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from signgloss.errors import OptionError, explain
from signgloss.options import MAX_BEAM_WIDTH, Box
from signgloss.results import Candidate, Gloss, Result, Segment
from signgloss.service import problems
from signgloss.service.routes import downloads, upload

PATH = "/v1/convert"

MOST_BYTES, _MOST_PARTS = 16 * 2**20, 400_000
_BODY = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Result"}}}}

_Seconds = Annotated[float, Field(ge=0, le=4e6)]  # ELAN counts milliseconds in 32 bits.
_Chance = Annotated[float, Field(ge=0, le=1)]


# A result as recognition promises it. Lists stop at their first fault, since a body can hold
# millions of them.
class _Gloss(Gloss):
    gloss: Annotated[str, Field(pattern=r"^\S+$")]
    start: _Seconds
    end: _Seconds
    confidence: _Chance


class _Candidate(Candidate):
    confidence: _Chance
    glosses: Annotated[list[_Gloss], FailFast()]  # type: ignore[assignment]


_Candidates = Annotated[
    list[_Candidate], FailFast(), Field(min_length=1, max_length=MAX_BEAM_WIDTH)
]


class _Segment(Segment):
    candidates: _Candidates  # type: ignore[assignment]


class _Result(Result):
    region: Annotated[Box, BeforeValidator(Box.parse)]
    candidates: _Candidates  # type: ignore[assignment]
    segments: Annotated[list[_Segment], FailFast()] = Field([])  # type: ignore[assignment]


class ConvertQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: downloads.FormatField
    name: downloads.NameField = ""


def routes() -> APIRouter:
    router = APIRouter()
    # One at a time, because a parsed body is many times its size.
    worker = ThreadPoolExecutor(1, thread_name_prefix="signgloss-convert")

    @router.post(
        PATH,
        response_model=Result,
        responses=downloads.OPENAPI | problems.documented(401, 403, 408, 413, 422, 503),
        openapi_extra={"requestBody": {"required": True, **_BODY}},
    )
    async def convert(request: Request, query: Annotated[ConvertQuery, Query()]) -> Response:
        """Turn a result's JSON into another format, without recognising the video again."""
        async with upload.received_body(request) as file:
            return await asyncio.wrap_future(worker.submit(_convert, file, query))

    return router


def _convert(file: IO[bytes], query: ConvertQuery) -> Response:
    file.seek(0)
    body = file.read()
    if body.count(b"{") + body.count(b"[") > _MOST_PARTS:
        raise HTTPException(413, f"the result has more than {_MOST_PARTS} objects and lists")
    try:
        # Validating the text in one step would copy all of it for each field that is missing.
        result = _Result.model_validate(from_json(body))
    except ValidationError as error:
        raise OptionError(f"the body is not a result: {explain(error.errors())[:500]}") from None
    except ValueError as error:
        raise OptionError(f"the body is not JSON: {error}") from None
    return downloads.download(result, query.format, query.name)
