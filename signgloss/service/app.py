"""The app factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from signgloss.service import page, problems
from signgloss.service.metrics import Metrics
from signgloss.service.middleware.access import Access, Guard
from signgloss.service.middleware.admission import Admission, UploadGate
from signgloss.service.middleware.request_log import RequestLog
from signgloss.service.models import Models
from signgloss.service.routes import convert, downloads, picture, recognize, status, stream
from signgloss.service.settings import Settings
from signgloss.service.workers import Workers

_PUBLIC = frozenset({"/", "/docs", "/openapi.json", "/healthz", "/readyz"})
_ROUTES = {*_PUBLIC, recognize.PATH, picture.PATH, convert.PATH, "/v1/models", "/metrics"}


def create_app(settings: Settings) -> FastAPI:
    """The models are loaded and warm when this returns."""
    models, admission = Models(settings), Admission(settings)
    metrics = Metrics(models, admission)
    workers, access = Workers(models, metrics, settings), Access(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with models.watching():
            yield

    videos = dict.fromkeys((recognize.PATH, picture.PATH), settings.max_upload_bytes)
    largest = videos | {convert.PATH: convert.MOST_BYTES}
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type", "X-Request-ID"],
        expose_headers=["Retry-After", "X-Request-ID", *downloads.HEADERS, picture.SIZE_HEADER],
    )
    app = FastAPI(
        title="signgloss",
        summary="Sign video in, ranked and timed gloss candidates out.",
        version=version("signgloss"),
        docs_url=None,  # FastAPI's own loads from a CDN.
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        lifespan=lifespan,
        exception_handlers=problems.HANDLERS,
        middleware=[
            *([cors] if settings.cors_origins else []),
            Middleware(RequestLog, metrics, _ROUTES),
            Middleware(Guard, access, _PUBLIC | page.PATHS),
            Middleware(UploadGate, admission, largest),
        ],
    )
    # The guard checks the key. This only tells the OpenAPI document about it.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.api_key else []
    app.include_router(recognize.routes(workers, settings.limits), dependencies=keyed)
    app.include_router(picture.routes(workers, settings.limits), dependencies=keyed)
    app.include_router(stream.routes(workers, access, admission, settings))
    app.include_router(convert.routes(), dependencies=keyed)

    app.include_router(status.routes(models, metrics, keyed))
    app.include_router(page.pages())
    return app
