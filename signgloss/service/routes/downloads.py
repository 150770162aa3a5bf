"""A result as a file to save."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Response
from pydantic import Field

from signgloss.formats import MEDIA_TYPES, Format, render
from signgloss.formats.timeline import writable
from signgloss.results import Result

HEADERS = ("Content-Disposition", "X-Model-Version", "X-Uncertain")
"""For other sites' pages to read."""

_LONGEST_NAME = 255

FormatField = Annotated[Format, Field(description="JSON, WebVTT, SRT, ELAN or CTM.")]
NameField = Annotated[
    str,
    Field(
        max_length=_LONGEST_NAME,
        description="The video's file name, for the link in an .eaf file and the id in CTM.",
    ),
]

_TEXT = {"schema": {"type": "string"}}
OPENAPI: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The result, in the format asked for.",
        "content": {kind: _TEXT for form, kind in MEDIA_TYPES.items() if form != "json"},
    }
}


def download(result: Result, form: Format, name: str) -> Response:
    """Slow for a long video, so not for the event loop."""
    last = re.split(r"[/\\]", writable(name[-_LONGEST_NAME:]))[-1]
    video = PurePosixPath(last if last.strip(". ") else "video.mp4")
    headers = {
        "X-Model-Version": quote(result.model.version[:_LONGEST_NAME]),
        "X-Uncertain": str(result.uncertain).lower(),
        "X-Content-Type-Options": "nosniff",
    }
    if form != "json":
        headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(video.stem)}.{form}"
    return Response(render(result, form, video), headers=headers, media_type=MEDIA_TYPES[form])
