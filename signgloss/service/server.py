"""Running the app under uvicorn."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress
from functools import partial
from typing import Any, override

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from signgloss.machine import limit_arenas
from signgloss.service.app import create_app
from signgloss.service.logs import log, start_logging
from signgloss.service.middleware.admission import PROGRESS_BYTES
from signgloss.service.routes.stream import MAX_MESSAGE_BYTES
from signgloss.service.settings import Settings


def serve(settings: Settings) -> None:
    # uvicorn raises the signal again once it has drained, and that is a clean exit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    limit_arenas()
    _allow_more_sockets()
    start_logging()
    config = uvicorn.Config(
        partial(_timing_idleness, create_app(settings)),
        interface="asgi3",
        http=partial(_Http, settings.stall_seconds),  # type: ignore[arg-type]
        ws=_Stream,
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A pong waits behind frames that are not read yet. Streams time out when they stall.
        ws_ping_timeout=None,
        timeout_graceful_shutdown=settings.drain_seconds,  # type: ignore[arg-type]
    )
    with suppress(KeyboardInterrupt):
        _Server(config).run()


def _allow_more_sockets() -> None:
    """The usual soft limit is 1024 files, which idle connections soon reach."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS refuses its own hard limit.
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


class _Idleness:
    """Cuts off a connection that has no request under way and makes no progress.

    uvicorn would wait for ever for a request's headers, or for an answer to be read.
    """

    def __init__(self, transport: asyncio.Transport, seconds: float) -> None:
        self._transport, self._seconds = transport, seconds
        self._timer: asyncio.TimerHandle | None = None
        self.received = 0

    def begin(self) -> None:
        self.end()
        self.received, unsent = 0, self._transport.get_write_buffer_size()
        self._timer = asyncio.get_running_loop().call_later(self._seconds, self._check, unsent)

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _check(self, unsent: int) -> None:
        # Many clients read a refusal only once they have sent the whole upload.
        if self.received >= PROGRESS_BYTES or self._transport.get_write_buffer_size() != unsent:
            self.begin()
        elif unsent:
            self._transport.abort()
        else:
            self._transport.close()


class _Http(H11Protocol):
    """Adds only to asyncio's callbacks, and reaches its requests through ASGI's `state`."""

    def __init__(self, stall_seconds: float, *, app_state: dict[str, Any], **rest: Any) -> None:
        self._stall_seconds, self._request_state = stall_seconds, dict(app_state)
        super().__init__(app_state=self._request_state, **rest)

    @override
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._idleness = self._request_state["idleness"] = _Idleness(transport, self._stall_seconds)
        self._idleness.begin()
        super().connection_made(transport)

    @override
    def data_received(self, data: bytes) -> None:
        self._idleness.received += len(data)
        super().data_received(data)

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._idleness.end()
        super().connection_lost(exc)


async def _timing_idleness(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        return await app(scope, receive, send)
    idleness: _Idleness = scope["state"]["idleness"]
    idleness.end()

    async def answer(message: Message) -> None:
        if message["type"] in ("http.response.start", "websocket.close"):
            idleness.begin()
        await send(message)

    return await app(scope, receive, answer)


class _Stream(WebSocketsSansIOProtocol):
    @override
    def shutdown(self) -> None:
        """uvicorn would close a stream at once. Left open, it drains as a request does."""


class _Server(uvicorn.Server):
    @override
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("draining")
        await super().shutdown(sockets)
        # What outlasted the drain has been cancelled, and has yet to tell its client.
        if unfinished := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(unfinished, timeout=1)
