"""Progress and messages on standard error, and data on standard output."""

import shlex
import sys
from typing import Any

from rich.console import Console
from rich.progress import Progress, TaskID

# Glosses and file names are text, never markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bars(*, shown: bool = True) -> Progress:
    return Progress(console=console, transient=True, disable=not (shown and console.is_terminal))


class _Announced(Progress):
    def add_task(self, description: str, *arguments: Any, **options: Any) -> TaskID:
        console.print(f"{description}...")
        return super().add_task(description, *arguments, **options)


def long_progress(*, shown: bool = True) -> Progress:
    """A log has no bars, so there each step is named as it begins."""
    if shown and not console.is_terminal:
        return _Announced(console=console, disable=True)
    return progress_bars(shown=shown)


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
