"""The routes that describe the service: its models, metrics and health."""

from collections.abc import Sequence

from fastapi import APIRouter, Response, params
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from signgloss.results import ModelList
from signgloss.service import problems
from signgloss.service.metrics import Metrics
from signgloss.service.models import Models


def routes(models: Models, metrics: Metrics, keyed: Sequence[params.Depends]) -> APIRouter:
    router = APIRouter()

    @router.get("/v1/models", dependencies=keyed, responses=problems.documented(401, 403))
    async def served_models() -> ModelList:
        """The served models, the signs each knows, and where it runs."""
        return ModelList(models=[recognizer.info for recognizer in models.served.values()])

    @router.get(
        "/metrics",
        dependencies=keyed,
        response_class=PlainTextResponse,
        responses=problems.documented(401, 403),
    )
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/healthz", responses=problems.documented(503))
    async def alive() -> dict[str, str]:
        """Fails when the runtime has stopped working, which a restart may cure."""
        return _ok_unless(models.fatal())

    @router.get("/readyz", responses=problems.documented(503))
    async def ready() -> dict[str, str]:
        """Fails as /healthz does, and while there is no model to serve."""
        return _ok_unless(models.unready())

    return router


def _ok_unless(trouble: str) -> dict[str, str]:
    if trouble:
        raise problems.UnavailableError(trouble)
    return {"status": "ok"}
