"""What this process may use of its machine: cores, memory and glibc's heap."""

import ctypes
import math
import os
import platform
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path


@cache
def usable_cores() -> int:
    # The affinity mask honours taskset and cpusets, but only Linux has one.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota(Path("/sys/fs/cgroup"))))


def cpu_quota(cgroup: Path) -> float:
    """The cores' worth of time that a container may use, under either version of cgroups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # No such file, or "max".
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                return quota / period
    return math.inf


def usable_memory() -> int:
    """In bytes. Windows does not tell, and is taken to have 8 GiB."""
    limits = [8 << 30]
    if hasattr(os, "sysconf"):
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # No such file, or "max".
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def read_ahead[Item, Read](
    read: Callable[[Item], Read], items: Iterable[Item], cores: int
) -> Iterator[Read]:
    """In order, on a few threads, with no more waiting in memory than there are threads."""
    with ThreadPoolExecutor(threads := min(8, cores)) as pool:
        yield from pool.map(read, items, buffersize=threads)


def in_background[Item](items: Iterator[Item], depth: int) -> Generator[Item]:
    """The items, made on another thread. Close this before closing them."""
    pool, coming = ThreadPoolExecutor(1, "signgloss-reader"), deque[Future[list[Item]]]()
    try:
        while True:
            while len(coming) <= depth:
                coming.append(pool.submit(list, islice(items, 1)))
            if not (made := coming.popleft().result()):
                return
            yield made.pop()
    finally:
        pool.shutdown(cancel_futures=True)


_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def trim_heap() -> None:
    """glibc keeps the gaps that a model or a video leaves, so a process would grow with each."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def limit_arenas() -> None:
    """Otherwise each model's new threads spread over eight heaps a core, and none shrinks."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, usable_cores())


def keep_heap() -> None:
    """glibc returns each large tensor to the kernel, and faulting it back in halves the speed."""
    if _GLIBC:
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**30)
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
