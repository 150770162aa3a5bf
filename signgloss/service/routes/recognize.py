"""POST /v1/recognize"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import AfterValidator, Field

from signgloss.machine import usable_cores
from signgloss.model.meter import Meter
from signgloss.options import Box, Options
from signgloss.results import Result
from signgloss.service import problems
from signgloss.service.routes import downloads, upload
from signgloss.service.turns import Turns
from signgloss.service.workers import Workers
from signgloss.video import Limits
from signgloss.video.extent import extent_of

PATH = "/v1/recognize"
_TRIAL_FRAMES = 3


class RecognizeQuery(Options):
    model: str | None = Field(None, description="A name from /v1/models; the first by default.")
    format: downloads.FormatField = "json"
    name: downloads.NameField = ""
    # Declared as text, or FastAPI would expect a box as four repeated parameters.
    crop: Annotated[str, AfterValidator(Box.parse)] | None = Field(  # type: ignore[assignment]
        None, description=Options.model_fields["crop"].description
    )


def routes(workers: Workers, limits: Limits) -> APIRouter:
    router, turns = APIRouter(), Turns(usable_cores())
    answers = downloads.OPENAPI | problems.documented(400, 401, 403, 404, 408, 413, 415, 422, 503)

    @router.post(PATH, response_model=Result, responses=answers, openapi_extra=upload.OPENAPI)
    async def recognize(request: Request, query: Annotated[RecognizeQuery, Query()]) -> Response:
        """Send the video as the multipart field `video`, or as the whole body."""
        options = {name: getattr(query, name) for name in Options.model_fields}
        workers.check(query)
        recognizer, meter = workers.models.get(query.model), Meter()
        request.state.model, request.state.meter = recognizer.info, meter
        async with upload.received_video(request) as (video, file_name, lists):
            options |= {name: [*(options[name] or ()), *items] for name, items in lists.items()}
            with upload.abandonment(request) as (cancel, left):
                work = partial(recognizer.recognize, video, cancel=cancel, **options)
                trial = partial(workers.run, partial(_begin, work), recognizer, Meter())
                extent = await workers.call(partial(extent_of, video, query, limits))
                async with turns.take(extent, left, trial):
                    result = await workers.run(partial(work, meter=meter), recognizer, meter)
        workers.metrics.count_result(result)
        return await asyncio.to_thread(
            downloads.download, result, query.format, query.name or file_name
        )

    return router


class _Begun(Exception):
    pass


def _begin(recognize: Callable[..., Result]) -> None:
    """Recognise a video's first frames, by when its options, size and index have been checked."""

    def watch(*_: object) -> None:
        if meter.frames > _TRIAL_FRAMES:
            raise _Begun

    with suppress(_Begun):
        recognize(meter=(meter := Meter(watch)))
