"""How long a client may keep the service waiting."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from starlette.exceptions import HTTPException

# Longer than a phone takes to change networks.
_HICCUP_SECONDS = 5
_FIRST_SIGN_SECONDS = 1


class Pace:
    """Waiting puts a client behind, and what it sends makes up for that, but never in advance.

    So a pause is forgiven, while a trickle falls further behind until it is refused.
    """

    def __init__(self, stall_seconds: float, too_slow: str) -> None:
        self._stall_seconds, self._too_slow = stall_seconds, too_slow
        self.waited = self._behind = 0.0
        self._tolerated = _FIRST_SIGN_SECONDS
        self._waiting: tuple[float, asyncio.Timeout] | None = None
        self._refusal: HTTPException | None = None

    @property
    def lag(self) -> float:
        """Seconds behind, beyond a hiccup. It is 0 unless the client is being waited for."""
        if not self._waiting or self._refusal:
            return 0
        return max(0, self._behind + time.monotonic() - self._waiting[0] - self._tolerated)

    async def wait[Message](self, receive: Callable[[], Awaitable[Message]]) -> Message:
        if self._refusal:
            raise self._refusal
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._stall_seconds - self._behind) as timeout:
                self._waiting = began, timeout
                message = await receive()
        except TimeoutError:
            late = HTTPException(408, self._too_slow, {"Connection": "close"})
            raise self._refusal or late from None
        finally:
            self._waiting = None
        if self._refusal:
            raise self._refusal
        seconds = time.monotonic() - began
        self._behind, self.waited = self._behind + seconds, self.waited + seconds
        return message

    def make_up(self, seconds: float) -> None:
        self._behind, self._tolerated = max(0, self._behind - seconds), _HICCUP_SECONDS

    def interrupt(self, refusal: HTTPException) -> None:
        """End the wait that is under way, or else the next."""
        self._refusal = refusal
        if self._waiting and not (timeout := self._waiting[1]).expired():
            timeout.reschedule(0)
