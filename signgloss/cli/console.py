"""Progress and messages, on standard error."""

import shlex

from rich.console import Console
from rich.progress import Progress

# Glosses and file names are text, never markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bars(*, shown: bool = True) -> Progress:
    return Progress(console=console, transient=True, disable=not (shown and console.is_terminal))


def complain(cause: object) -> None:
    console.print(f"error: {cause}")


def suggest(*arguments: object) -> None:
    console.print(f"Next: signgloss {shlex.join(map(str, arguments))}")
