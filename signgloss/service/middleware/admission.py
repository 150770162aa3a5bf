"""Bounding the work that is taken on. Everything here runs on the event loop, so needs no lock.

A promise costs a client nothing, so it holds nothing: an upload has the spool space of the bytes
that came, and a slot once all of them have. When something runs out, slow clients give way.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from pydantic import ByteSize
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signgloss.errors import VideoLimitError
from signgloss.service.middleware.pace import Pace
from signgloss.service.problems import UnavailableError
from signgloss.service.settings import Settings

# What an upload must bring in `stall_seconds`: this much, and this share of what it holds.
PROGRESS_BYTES, _PROGRESS_SHARE = 16 * 1024, 0.002
# Each that is arriving has a socket, a file and up to 1 MiB of memory.
MOST_ARRIVING = 256
# An upload gives way to one this many times smaller. Equals would only displace each other.
_FAR_LARGER = 4
NO_ROOM = "the service has no room for another upload"


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.slots, self._free = settings.max_requests, asyncio.Semaphore(settings.max_requests)
        self.spool, self.stall_seconds = settings.max_spool_bytes, settings.stall_seconds
        self.running: set[Pace] = set()
        self.uploads: list[_Upload] = []

    @property
    def requests(self) -> int:
        return len(self.running | {upload.pace for upload in self.uploads})

    @property
    def spooled(self) -> int:
        return sum(upload.received for upload in self.uploads)

    @asynccontextmanager
    async def slot(self, pace: Pace, patience: float = 0) -> AsyncIterator[None]:
        if laggard := self._laggard():
            laggard.interrupt(UnavailableError("the service is busy, and the frames fell behind"))
            patience = self.stall_seconds
        try:
            async with asyncio.timeout(min(patience, self.stall_seconds)):
                await self._free.acquire()
        except TimeoutError:
            raise self._busy() from None
        self.running.add(pace)
        try:
            yield
        finally:
            self.running.remove(pace)
            self._free.release()

    def admit(self, upload: _Upload) -> None:
        if self._free.locked() and not self._laggard():
            raise self._busy()
        if len(arriving := self._arriving()) >= MOST_ARRIVING:
            self._displace(min(arriving, key=lambda other: other.received))
        self.uploads.append(upload)

    def make_room(self, upload: _Upload, size: int) -> None:
        """Refuse an upload that cannot grow to `size`. Others give way only to bytes that came."""
        lacking = self.spooled - upload.received + size - self.spool
        if lacking <= 0:
            return
        yielding = [
            other
            for other in self._arriving()
            if other.pace.lag or other.received > _FAR_LARGER * size
        ]
        if sum(other.received for other in yielding) < lacking:
            raise UnavailableError(NO_ROOM)
        yielding.sort(key=lambda other: (other.pace.lag, other.received))
        while self.spooled > self.spool:
            self._displace(yielding.pop())

    def forget(self, upload: _Upload) -> None:
        self.uploads = [other for other in self.uploads if other is not upload]

    def _arriving(self) -> list[_Upload]:
        return [upload for upload in self.uploads if not upload.whole]

    def _displace(self, upload: _Upload) -> None:
        upload.pace.interrupt(UnavailableError(NO_ROOM))
        self.forget(upload)

    def _laggard(self) -> Pace | None:
        """The stream that would give up its slot, if none is free."""
        lagging = [pace for pace in self.running if pace.lag] if self._free.locked() else []
        return max(lagging, key=lambda pace: pace.lag, default=None)

    def _busy(self) -> UnavailableError:
        return UnavailableError(f"the service is busy with {self.slots} requests")


class UploadGate:
    """Middleware for the routes that take uploads. `largest` has each one's limit in bytes."""

    def __init__(self, app: ASGIApp, admission: Admission, largest: Mapping[str, int]) -> None:
        self._app, self._admission, self._largest = app, admission, largest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in self._largest:
            return await self._app(scope, receive, send)
        declared = int(Headers(scope=scope).get("content-length", 0))
        upload = _Upload(self._admission, declared, self._largest[scope["path"]])
        upload.check_size()
        self._admission.admit(upload)
        async with AsyncExitStack() as held:
            held.callback(self._admission.forget, upload)

            async def receive_upload() -> Message:
                if upload.whole:
                    return await receive()
                message = await upload.receive(receive)
                if upload.whole:
                    # It waits for a slot as long as sending it again would take.
                    slot = self._admission.slot(upload.pace, upload.pace.waited)
                    await held.enter_async_context(slot)
                return message

            async def send_answer(message: Message) -> None:
                await held.aclose()  # A client may never read it.
                await send(message)

            return await self._app(scope, receive_upload, send_answer)


class _Upload:
    def __init__(self, admission: Admission, declared: int, largest: int) -> None:
        self._admission, self._declared = admission, declared
        self._largest = min(largest, admission.spool)
        self.received, self.whole = 0, False
        seconds = admission.stall_seconds
        self.pace = Pace(seconds, f"the upload stood still for {seconds:g} seconds")

    def check_size(self) -> None:
        """The header allows a quick refusal; the count of bytes is what holds."""
        size = max(self._declared, self.received)
        if size > self._largest:
            limit = ByteSize(self._largest).human_readable(separator=" ").replace(".0 ", " ")
            raise VideoLimitError(f"the upload is larger than the limit of {limit}")
        self._admission.make_room(self, size)

    async def receive(self, receive: Receive) -> Message:
        message = await self.pace.wait(receive)
        if message["type"] == "http.request":
            self.received += (size := len(message.get("body", b"")))
            self.whole = not message.get("more_body")
            self.check_size()
            due = max(PROGRESS_BYTES, _PROGRESS_SHARE * self.received)
            self.pace.make_up(self._admission.stall_seconds * size / due)
        return message
