"""Receiving a video, as a multipart field or as the whole body, into a temporary file."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from fastapi import Request
from starlette.datastructures import UploadFile

from signgloss.errors import OptionError
from signgloss.service.logs import log
from signgloss.service.middleware.admission import NO_ROOM
from signgloss.service.problems import UnavailableError, is_shortage

_IN_MEMORY_BYTES = 2**20
_BINARY = {"type": "string", "format": "binary"}

OPENAPI: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"video": _BINARY},
                    "required": ["video"],
                }
            },
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}


@asynccontextmanager
async def received_video(request: Request) -> AsyncIterator[tuple[IO[bytes], str]]:
    """The video, and its name if the client gave one."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with received_body(request) as file:
            yield file, ""
        return
    with _spooling():
        async with request.form(max_files=8, max_fields=8) as form:
            names = [name for name, _ in form.multi_items()]
            if names != ["video"]:
                raise OptionError(
                    f"the form must have one field, video, and has {names}; "
                    "options go in the query string"
                )
            if not isinstance(field := form["video"], UploadFile):
                raise OptionError("the video field is text, not a file; with curl, use video=@FILE")
            yield field.file, field.filename or ""


@asynccontextmanager
async def received_body(request: Request) -> AsyncIterator[IO[bytes]]:
    with _spooling(), SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        upload = UploadFile(file)  # type: ignore[arg-type]  # It writes to disk off the loop.
        async with aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                await upload.write(chunk)
        yield file


@contextmanager
def _spooling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_shortage(error):
            raise
        log.error(f"an upload cannot be spooled: {error.strerror}")
        raise UnavailableError(NO_ROOM) from None
