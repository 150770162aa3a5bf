"""Receiving a video, as a multipart field or as the whole body, into a temporary file."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from signgloss.errors import OptionError
from signgloss.options import LISTS, MAX_LIST_BYTES
from signgloss.service.logs import log
from signgloss.service.middleware.admission import NO_ROOM
from signgloss.service.problems import UnavailableError, is_shortage

_IN_MEMORY_BYTES = 2**20
_BINARY = {"type": "string", "format": "binary"}
_LINES = {"type": "string", "description": "As in the query, with one a line."}
_LIST_FIELDS = {field: option for option, alias in LISTS.items() for field in (option, alias)}
_MOST_FIELDS = 8
# A browser sends each line break as two bytes.
_LONGEST_FIELD = 2 * MAX_LIST_BYTES
_TOO_MUCH = (
    "the form has too many fields or too long a one; send a list as one field, "
    f"with an item a line and up to {MAX_LIST_BYTES:,} bytes"
)

OPENAPI: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"video": _BINARY} | dict.fromkeys(LISTS.values(), _LINES),
                    "required": ["video"],
                }
            },
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}


class Received(NamedTuple):
    video: IO[bytes]
    name: str
    """The video's, if the client gave one."""
    lists: dict[str, list[str]]
    """The options that came in the form."""


@asynccontextmanager
async def received_video(request: Request) -> AsyncIterator[Received]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with received_body(request) as file:
            yield Received(file, "", {})
        return
    with _spooling():
        async with AsyncExitStack() as stack:
            form = await _form(request)
            stack.push_async_callback(form.close)
            names = [name for name, _ in form.multi_items() if name not in _LIST_FIELDS]
            if names != ["video"]:
                raise OptionError(
                    f"the form must have one field, video, and has {names}; "
                    f"options other than {' and '.join(LISTS)} go in the query string"
                )
            if not isinstance(field := form["video"], UploadFile):
                raise OptionError("the video field is text, not a file; with curl, use video=@FILE")
            lists: dict[str, list[str]] = {}
            for name, value in form.multi_items():
                if option := _LIST_FIELDS.get(name):
                    lists.setdefault(option, []).extend(await _lines(name, value))
            yield Received(field.file, field.filename or "", lists)


async def _form(request: Request) -> FormData:
    try:
        return await request.form(
            max_files=_MOST_FIELDS, max_fields=_MOST_FIELDS, max_part_size=_LONGEST_FIELD
        )
    except HTTPException as error:
        if error.detail.startswith(("Too many", "Part exceeded")):
            raise OptionError(_TOO_MUCH) from None
        raise


async def _lines(name: str, field: UploadFile | str) -> list[str]:
    if isinstance(field, str):
        return field.splitlines()
    if (field.size or 0) > _LONGEST_FIELD:
        raise OptionError(_TOO_MUCH)
    try:
        return (await field.read()).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise OptionError(f"the {name} field is not UTF-8 text") from None


@asynccontextmanager
async def received_body(request: Request) -> AsyncIterator[IO[bytes]]:
    with _spooling(), SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        upload = UploadFile(file)  # type: ignore[arg-type]  # It writes to disk off the loop.
        async with aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                await upload.write(chunk)
        yield file


@contextmanager
def abandonment(request: Request) -> Iterator[tuple[threading.Event, asyncio.Future[Any]]]:
    """The client's leaving, for a thread and for the loop. It is the only message after a body."""
    cancel, left = threading.Event(), asyncio.ensure_future(request.receive())
    left.add_done_callback(lambda _: cancel.set())
    try:
        yield cancel, left
    finally:
        left.cancel()


@contextmanager
def _spooling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_shortage(error):
            raise
        log.error(f"an upload cannot be spooled: {error.strerror}")
        raise UnavailableError(NO_ROOM) from None
