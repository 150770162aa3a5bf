"""Telling a shortage of memory from damage. FFmpeg reports both as invalid data."""

import math
import mmap
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from signgloss.errors import DamagedVideoError, EmptyVideoError, NotVideoError

# More than a decoder asks for in one step: its threads' stacks and heaps, and a few pictures.
_SPARE_BYTES, _SPARE_BYTES_A_PIXEL = 64 * 2**20, 16
_SHORT = "there is not enough memory to decode the video"


class Memory:
    """One reading's watch on what the process can still allocate."""

    # Shared: the first reading to fail frees its memory, and others would then find enough.
    _last_short = -math.inf

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._spare = _SPARE_BYTES

    def expect(self, pixels: int) -> None:
        self._spare = max(self._spare, _SPARE_BYTES + _SPARE_BYTES_A_PIXEL * pixels)

    def watch(self) -> None:
        """Call before each step. It stops short of a cap, so that a server has room to say so."""
        if _room_under_caps() < self._spare:
            # Other decoders' threads may have failed already, and report that some packets late.
            Memory._last_short = time.monotonic()
            raise MemoryError(_SHORT)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A failure is the video's fault only if memory was to spare throughout."""
        try:
            yield
        except (av.FFmpegError, DamagedVideoError, EmptyVideoError, NotVideoError) as error:
            self.check(error)
            raise
        except MemoryError:
            Memory._last_short = time.monotonic()
            raise

    def check(self, error: Exception) -> None:
        if not _can_allocate(self._spare):
            Memory._last_short = time.monotonic()
        if Memory._last_short >= self._since:
            raise MemoryError(_SHORT) from error


def _can_allocate(size: int) -> bool:
    """That many bytes, which are never touched, and a thread."""
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
        threading.Thread().start()
    except OSError, RuntimeError, MemoryError:
        return False
    return True


def _room_under_caps() -> float:
    """Read, not tried: a trial allocation could make another thread's fail."""
    if sys.platform == "linux":
        import resource

        # Each cap, by the field of statm that counts towards it.
        kinds = {0: resource.RLIMIT_AS, 5: resource.RLIMIT_DATA}
        if caps := {at: cap for at, k in kinds.items() if (cap := resource.getrlimit(k)[0]) >= 0}:
            with suppress(OSError):
                pages = Path("/proc/self/statm").read_bytes().split()
                return min(cap - int(pages[at]) * mmap.PAGESIZE for at, cap in caps.items())
    return math.inf
