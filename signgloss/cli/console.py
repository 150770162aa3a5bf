"""Progress and messages on standard error, and data on standard output."""

import shlex
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from signgloss.errors import TrainingError
from signgloss.evaluation.wer import USELESS_WER
from signgloss.progress import showing

# Glosses and file names are text, never markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


_LOG_EVERY_SECONDS = 15


def progress_bars() -> Progress:
    return Progress(console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def shown_progress(*, logged: bool = False) -> Iterator[None]:
    """Bars on a terminal. Anywhere else there are lines in their place, if `logged`."""
    with progress_bars() as bars, showing(_Log() if logged and bars.disable else _Bars(bars)):
        yield


class _Bars:
    def __init__(self, bars: Progress) -> None:
        self._bars = bars

    def track[T](self, items: Iterable[T], task: str, total: int, done: int) -> Iterator[T]:
        bar = self._bars.add_task(task, total=total or None, completed=done)
        for item in items:
            yield item
            self._bars.advance(bar)
        self._bars.remove_task(bar)

    def say(self, message: str) -> None:
        console.print(message)


class _Log:
    def track[T](self, items: Iterable[T], task: str, total: int, done: int) -> Iterator[T]:
        self.say(f"{task}...")
        began = time.monotonic()
        for count, item in enumerate(items, 1):
            yield item
            if (now := time.monotonic()) > self._said + _LOG_EVERY_SECONDS and total > done + count:
                left = timedelta(seconds=round((now - began) / count * (total - done - count)))
                self.say(f"{task}: {done + count} of {total}, {left} left")

    def say(self, message: str) -> None:
        self._said = time.monotonic()
        console.print(message)


def as_utf8(text: str) -> bytes:
    """An undecodable byte of a file's name is written as an escape, which is JSON's too."""
    return text.encode(errors="backslashreplace")


def print_utf8(text: str) -> None:
    """For formats that are UTF-8 whatever the terminal is."""
    sys.stdout.buffer.write(as_utf8(text))
    sys.stdout.buffer.flush()


def in_words(cause: object) -> str:
    if isinstance(cause, MemoryError):
        return "there is not enough memory; close other programs, or use a smaller video or model"
    return str(cause)


def complain(cause: object) -> None:
    console.print(f"error: {in_words(cause)}")


def suggest(*arguments: object) -> None:
    console.print(f"Next: signgloss {shlex.join(map(str, arguments))}")


@contextmanager
def train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise TrainingError(f"{error}; install signgloss with the [train] extra") from None


def has_learned(dev_wer: float | None) -> bool:
    """Say so if it has not, in place of the next step."""
    if dev_wer is None or dev_wer < USELESS_WER:
        return True
    console.print(
        f"warning: this model has not learned: it makes {dev_wer:.0f} errors in 100 glosses of "
        "dev. Unless it is a smoke run, check the labels, and give it more sentences or epochs. "
        "For video from ordinary cameras, use --recipe hands."
    )
    return False


def suggest_serving(model: Path) -> None:
    # A bare built-in name would serve the built-in model.
    suggest("serve", model if model.parent != Path() else f"./{model}")
