"""POST /v1/picture"""

import threading
from contextlib import closing
from functools import partial
from typing import IO, Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from signgloss.model.features import stop_if
from signgloss.options import Excerpt
from signgloss.service import problems
from signgloss.service.routes import upload
from signgloss.service.workers import Workers
from signgloss.video import Limits, decode
from signgloss.video.geometry import Orientation
from signgloss.video.stills import as_shown
from signgloss.video.stream import as_file

PATH, SIZE_HEADER = "/v1/picture", "X-Size"
_JPEG: dict[int | str, dict[str, Any]] = {
    200: {
        "description": f"{SIZE_HEADER} is the video's width,height in the pixels of a crop.",
        "content": {"image/jpeg": {}},
    }
}


class PictureQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    start: Annotated[float, Excerpt.model_fields["start"]] = 0


def routes(workers: Workers, limits: Limits) -> APIRouter:
    router = APIRouter()
    answers = _JPEG | problems.documented(400, 401, 403, 408, 413, 415, 422, 503)

    @router.post(PATH, response_class=Response, responses=answers, openapi_extra=upload.OPENAPI)
    async def picture(request: Request, query: Annotated[PictureQuery, Query()]) -> Response:
        """The frame on show at `start`, or else the last, for choosing a crop."""
        async with upload.received_video(request) as (video, *_):
            with upload.abandonment(request) as (cancel, _):
                return await workers.call(partial(_picture, video, query.start, limits, cancel))

    return router


def _picture(video: IO[bytes], start: float, limits: Limits, cancel: threading.Event) -> Response:
    with closing(decode(video, Excerpt(start=start), limits=limits)) as frames:
        # A crop is in the pixels of the first frame, whatever the size is later.
        shown = next(frames)
        width, height = Orientation.of(shown.picture).display_size(shown)
        for frame in frames:
            stop_if(cancel)
            if frame.time > start:
                break
            shown = frame
        headers = {SIZE_HEADER: f"{width},{height}"}
        return Response(as_file(as_shown(shown)), headers=headers, media_type="image/jpeg")
