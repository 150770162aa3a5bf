"""How long work tells of itself. It is silent unless a caller shows it with `showing`."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Display(Protocol):
    def track[T](self, items: Iterable[T], task: str, total: int, done: int) -> Iterator[T]: ...

    def say(self, message: str) -> None: ...


_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(display: Display | None) -> Iterator[None]:
    with _display.set(display):
        yield


def track[T](
    items: Iterable[T], task: str, total: int | None = None, *, done: int = 0
) -> Iterator[T]:
    """The items, counted as they are used. `done` of the `total` came before them."""
    total = len(items) if total is None and isinstance(items, Sized) else total
    if (display := _display.get()) and total != 0:
        return display.track(items, task, total or 0, done)
    return iter(items)


def say(message: str) -> None:
    if display := _display.get():
        display.say(message)
