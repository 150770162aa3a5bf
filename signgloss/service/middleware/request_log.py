"""Middleware that gives each request an id, an answer whatever happens, a log line and a count."""

import asyncio
import re
import secrets
import time
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signgloss.service.logs import log_request, request_id
from signgloss.service.metrics import Metrics
from signgloss.service.problems import UnavailableError, answer_for

_POLLED = {"/healthz", "/readyz", "/metrics"}


class RequestLog:
    """A route may leave `model` and `meter` in the request's state."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id.set(
            given if re.fullmatch(r"[\w.-]{1,64}", given, re.A) else secrets.token_hex(8)
        )
        began, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["x-request-id"] = request_id.get()
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError):  # By uvicorn, when the drain runs out.
                error = UnavailableError("the service is stopping")
            if not status:
                await answer_for(error)(scope, receive, send_with_id)
        self._record(scope, status, time.perf_counter() - began)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Any other path, like the query, is the client's text, and stays out of logs and labels.
        route = scope["path"] if scope["path"] in self._routes else "other"
        state = scope.get("state", {})
        model = state.get("model")
        self._metrics.count_request(route, status, model, seconds)
        if route not in _POLLED or status != 200:
            log_request(route, status, seconds, model, state.get("meter"))
