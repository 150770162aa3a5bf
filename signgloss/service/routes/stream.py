"""WS /v1/stream"""

import asyncio
import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from signgloss.client.websocket import PATH, TIME
from signgloss.errors import OptionError, VideoLimitError
from signgloss.model.meter import Meter
from signgloss.model.recognizer import Recognizer
from signgloss.options import StreamOptions
from signgloss.service.logs import log_request, request_id
from signgloss.service.middleware.access import Access
from signgloss.service.middleware.admission import Admission
from signgloss.service.middleware.pace import Pace
from signgloss.service.problems import answer_for
from signgloss.service.settings import Settings
from signgloss.service.workers import Workers

MAX_MESSAGE_BYTES = 2**22
_BACKLOG_FRAMES = 16
# Until then a connection has shown no key and holds no slot.
_HELLO_SECONDS = 5
# The waiting that one frame makes up for. Signs cannot be read from frames further apart.
_FRAME_SECONDS = 2
_CLOSE_CODES = {200: 1000, 500: 1011, 503: 1013}


def routes(workers: Workers, access: Access, admission: Admission, settings: Settings) -> APIRouter:
    router = APIRouter()

    @router.websocket(PATH)
    async def stream(socket: WebSocket) -> None:
        request_id.set(secrets.token_hex(8))
        began, status, model, code = time.perf_counter(), 200, None, None
        connection = _Connection(socket, settings)
        await socket.accept()
        try:
            options = await connection.hello()
            access.check_origin(socket.headers)
            access.check_key(str(options.pop("key", None) or ""))
            async with admission.slot(connection.pace):
                recognizer = workers.models.get(str(options.pop("model", None) or ""))
                model = recognizer.info
                workers.check(StreamOptions.checked(**options))
                await connection.run(workers, recognizer, options)
        except WebSocketDisconnect:
            status = 400
        except asyncio.CancelledError:  # By uvicorn, when the drain runs out.
            status, code = 503, 1012
        except Exception as error:
            problem = answer_for(error)
            status = problem.status_code
            with suppress(WebSocketDisconnect):
                await connection.send("error", problem=json.loads(bytes(problem.body)))
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # The client has gone.
            async with asyncio.timeout(settings.stall_seconds):
                await socket.close(code or _CLOSE_CODES.get(status, 1008))
        workers.metrics.count_request(PATH, status, model, None)
        log_request(PATH, status, time.perf_counter() - began, model, connection.meter)

    return router


class _Connection:
    def __init__(self, socket: WebSocket, settings: Settings) -> None:
        self._socket, self._stall_seconds = socket, settings.stall_seconds
        # Frames' times are the client's word, so the limit on length holds by our clock too.
        self._longest_wait = settings.max_seconds + settings.stall_seconds
        self._frame_seconds = min(_FRAME_SECONDS, settings.stall_seconds / 4)
        self.pace = Pace(
            settings.stall_seconds,
            f"the frames stopped, or came less often than every {self._frame_seconds:g} seconds",
        )
        self.meter = Meter()
        self._loop = asyncio.get_running_loop()
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue(_BACKLOG_FRAMES)

    async def hello(self) -> dict[str, Any]:
        pace = Pace(_HELLO_SECONDS, f"nothing came for {_HELLO_SECONDS} seconds")
        if not isinstance(message := await self._receive(pace), dict):
            raise OptionError("the first message is a JSON object, such as {}")
        return message

    async def send(self, kind: str, **fields: Any) -> None:
        """While its frames wait unread, this is the only way to learn that a client has gone."""
        try:
            async with asyncio.timeout(self._stall_seconds):
                await self._socket.send_json({"type": kind, **fields})
        except RuntimeError, TimeoutError:
            raise WebSocketDisconnect from None

    async def run(self, workers: Workers, recognizer: Recognizer, options: dict[str, Any]) -> None:
        cancel, meter = threading.Event(), self.meter
        updates = recognizer.stream(self._pictures(meter), cancel=cancel, meter=meter, **options)

        def work() -> None:
            for update in updates:
                self._on_loop(self.send("update", **update.model_dump()))

        info = recognizer.info
        model = {"name": info.name, "version": info.version}
        await self.send("ready", model=model, fps=info.input.fps)
        working = asyncio.ensure_future(workers.run(work, recognizer, meter))
        receiving = asyncio.ensure_future(self._receive_frames())
        try:
            async for task in asyncio.as_completed([working, receiving]):
                task.result()
        finally:
            cancel.set()
            receiving.cancel()
            with suppress(asyncio.QueueFull):
                self._frames.put_nowait(None)
            # The slot is held until the thread is free.
            await asyncio.gather(working, return_exceptions=True)

    async def _receive_frames(self) -> None:
        warned = False
        while isinstance(message := await self._receive(self.pace), bytes):
            self.pace.make_up(self._frame_seconds)
            if self.pace.waited > self._longest_wait:
                raise VideoLimitError(f"the stream has lasted over {self._longest_wait:g} seconds")
            if self._frames.full() and not warned:
                detail = "frames come faster than they are recognised; send fewer, or smaller ones"
                await self.send("too_fast", detail=detail)
            warned = self._frames.full() or (warned and not self._frames.empty())
            await self._frames.put(message)
        if message != {"type": "end"}:
            raise OptionError('after the first message come binary frames, then {"type": "end"}')
        await self._frames.put(None)

    async def _receive(self, pace: Pace) -> Any:
        message = await pace.wait(self._socket.receive)
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("text") is None:
            return message["bytes"]
        try:
            return json.loads(message["text"])
        except ValueError, RecursionError:
            raise OptionError("a text message must be JSON") from None

    def _pictures(self, meter: Meter) -> Iterator[tuple[float, bytes]]:
        while (message := self._on_loop(self._frames.get())) is not None:
            meter.lap("upload")
            if len(message) <= TIME.size:
                raise OptionError("a frame is its time as a big-endian double, then a JPEG")
            yield TIME.unpack_from(message)[0], message[TIME.size :]

    def _on_loop(self, coroutine: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
