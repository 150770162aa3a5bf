"""Which uploads are open at once. More than keep the cores busy would only take memory."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import accumulate
from typing import Any

from starlette.requests import ClientDisconnect

from signgloss.video.extent import Extent

_CLIP_SECONDS = 30


class Turns:
    """Clips and recordings queue apart, so that a clip never waits for an hour of video."""

    def __init__(self, cores: int) -> None:
        self._clips = _Queue(cores, pixels_a_turn=1920 * 1088)
        # A clip's start and end leave a core idle. A recording's decoder soon fills every core.
        self._recordings = _Queue(cores, pixels_a_turn=1280 * 720)

    @asynccontextmanager
    async def take(
        self, video: Extent, left: asyncio.Future[Any], trial: Callable[[], Awaitable[None]]
    ) -> AsyncIterator[None]:
        """`left` is done when the client has gone, which ends the wait.

        A recording that must wait has its `trial` as a clip, so a bad one is refused soon.
        """
        queue = self._clips if video.seconds <= _CLIP_SECONDS else self._recordings
        with queue.place(video.pixels) as called:
            if queue is self._recordings and not called.done():
                with self._clips.place(video.pixels) as called_for_trial:
                    await _wait(called_for_trial, left)
                    await trial()
            await _wait(called, left)
            yield


async def _wait(called: asyncio.Future[None], left: asyncio.Future[Any]) -> None:
    await asyncio.wait([called, left], return_when=asyncio.FIRST_COMPLETED)
    if not called.done():
        raise ClientDisconnect


class _Queue:
    """First come, first served. A large picture takes several turns."""

    def __init__(self, turns: int, pixels_a_turn: int) -> None:
        self._turns, self._pixels_a_turn = turns, pixels_a_turn
        self._videos: dict[asyncio.Future[None], int] = {}
        """The open ones and then the waiting, each with the turns that it takes."""

    @contextmanager
    def place(self, pixels: int) -> Iterator[asyncio.Future[None]]:
        """The future is done when the video may be opened."""
        called = asyncio.get_running_loop().create_future()
        self._videos[called] = min(self._turns, math.ceil(pixels / self._pixels_a_turn) or 1)
        try:
            self._call()
            yield called
        finally:
            del self._videos[called]
            self._call()

    def _call(self) -> None:
        for called, taken in zip(self._videos, accumulate(self._videos.values()), strict=True):
            if taken <= self._turns and not called.done():
                called.set_result(None)
