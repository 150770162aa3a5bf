"""The app factory and its routes."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from typing import Annotated, Literal

from fastapi import FastAPI, Query, Request
from fastapi.responses import RedirectResponse
from pydantic import AfterValidator, Field
from starlette.requests import ClientDisconnect

from signgloss.model.cores import usable_cores
from signgloss.model.errors import ModelError
from signgloss.model.options import Box, Options
from signgloss.model.recognizer import Recognizer
from signgloss.model.result import ModelList, Result
from signgloss.service import problems, upload
from signgloss.service.settings import Settings

_REFUSALS = {
    400: "The multipart form is malformed.",
    404: "No model of that name is served.",
    413: "The upload is too large, or the video too long.",
    415: "The upload is not a video.",
    422: "The video is empty or damaged, or an option is wrong.",
}


class RecognizeQuery(Options):
    model: str | None = Field(None, description="A name from /v1/models; the first by default.")
    format: Literal["json"] = "json"
    # Declared as text, or FastAPI would expect a box as four repeated parameters.
    crop: Annotated[str, AfterValidator(Box.parse)] | None = Field(  # type: ignore[assignment]
        None, description=Options.model_fields["crop"].description
    )


def create_app(recognizers: Sequence[Recognizer], settings: Settings) -> FastAPI:
    """Serve loaded models; the first is the default."""
    served = {recognizer.info.name: recognizer for recognizer in recognizers}
    # More recognitions than cores, so that the encoders have work while one of them decodes.
    workers = ThreadPoolExecutor(2 * usable_cores(), thread_name_prefix="signgloss-request")
    app = FastAPI(
        title="signgloss",
        summary="Sign video in, ranked and timed gloss candidates out.",
        version=version("signgloss"),
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    problems.answer_errors_as_problems(app)

    @app.post(
        "/v1/recognize", responses=problems.documented(_REFUSALS), openapi_extra=upload.OPENAPI
    )
    async def recognize(request: Request, query: Annotated[RecognizeQuery, Query()]) -> Result:
        """Send the video as the multipart field `video`, or as the whole body."""
        recognizer = served.get(query.model or recognizers[0].info.name)
        if recognizer is None:
            raise ModelError(f"no model is named {query.model!r}; served: {', '.join(served)}")
        options = {name: getattr(query, name) for name in Options.model_fields}
        async with upload.received_video(request, settings.max_upload_bytes) as video:
            cancel = threading.Event()
            # With the body read, the only message left is that the client has gone.
            left = asyncio.ensure_future(request.receive())
            left.add_done_callback(lambda _: cancel.set())
            work = partial(recognizer.recognize, video, cancel=cancel, **options)
            try:
                return await asyncio.get_running_loop().run_in_executor(workers, work)
            except asyncio.CancelledError:
                if cancel.is_set():
                    raise ClientDisconnect from None
                raise
            finally:
                left.cancel()

    @app.get("/v1/models")
    async def models() -> ModelList:
        """The served models, the signs each knows, and where it runs."""
        return ModelList(models=[recognizer.info for recognizer in recognizers])

    @app.get("/healthz", summary="Alive")
    @app.get("/readyz", summary="Ready")
    async def health() -> dict[str, str]:
        """Models load before the port opens, so a service that answers is also ready."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def home() -> RedirectResponse:
        return RedirectResponse("docs")

    return app
