"""The app factory, and the routes that describe the service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from signgloss.results import ModelList
from signgloss.service import converting, downloads, page, problems, recognizing
from signgloss.service.access import Access, Guard
from signgloss.service.admission import Admission, Admitting
from signgloss.service.metrics import Metrics
from signgloss.service.models import Models
from signgloss.service.observing import Observing
from signgloss.service.settings import Settings
from signgloss.service.streaming import streaming
from signgloss.service.workers import Workers

_PUBLIC = frozenset({"/", "/docs", "/openapi.json", "/healthz", "/readyz"})
_ROUTES = {*_PUBLIC, recognizing.PATH, converting.PATH, "/v1/models", "/metrics"}


def create_app(settings: Settings) -> FastAPI:
    """The models are loaded and warm when this returns."""
    models, admission = Models(settings), Admission(settings)
    metrics = Metrics(models, admission)
    workers, access = Workers(models, metrics, settings), Access(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with models.watching():
            yield

    largest = {recognizing.PATH: settings.max_upload_bytes, converting.PATH: converting.MOST_BYTES}
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type", "X-Request-ID"],
        expose_headers=["Retry-After", "X-Request-ID", *downloads.HEADERS],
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
            Middleware(Observing, metrics, _ROUTES),
            Middleware(Guard, access, _PUBLIC | page.PATHS),
            Middleware(Admitting, admission, largest),
        ],
    )
    # The guard checks the key. This only tells the OpenAPI document about it.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.api_key else []
    app.include_router(recognizing.recognizing(workers), dependencies=keyed)
    app.include_router(streaming(workers, access, admission, settings))
    app.include_router(converting.converting(), dependencies=keyed)

    @app.get("/v1/models", dependencies=keyed, responses=problems.documented(401, 403))
    async def served_models() -> ModelList:
        """The served models, the signs each knows, and where it runs."""
        return ModelList(models=[recognizer.info for recognizer in models.served.values()])

    @app.get(
        "/metrics",
        dependencies=keyed,
        response_class=PlainTextResponse,
        responses=problems.documented(401, 403),
    )
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", responses=problems.documented(503))
    async def alive() -> dict[str, str]:
        """Fails when the runtime has stopped working, which a restart may cure."""
        return _ok_unless(models.fatal())

    @app.get("/readyz", responses=problems.documented(503))
    async def ready() -> dict[str, str]:
        """Fails as /healthz does, and while there is no model to serve."""
        return _ok_unless(models.unready())

    app.include_router(page.pages())
    return app


def _ok_unless(trouble: str) -> dict[str, str]:
    if trouble:
        raise problems.UnavailableError(trouble)
    return {"status": "ok"}
