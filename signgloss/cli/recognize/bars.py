"""Recognising one video under progress bars."""

from contextlib import suppress
from pathlib import Path

import av
import typer
from rich.markup import escape
from rich.progress import Progress, TaskID

from signgloss.cli.console import progress_bars
from signgloss.client.http import Client
from signgloss.errors import VideoError
from signgloss.model.meter import Meter, Watch
from signgloss.model.recognizer import Recognizer
from signgloss.options import Excerpt, Options
from signgloss.results import Result
from signgloss.video.containers.opening import open_container
from signgloss.video.limits import Limits


def with_bars(
    recognizer: Recognizer | Client,
    video: Path,
    options: Options,
    done: int,
    total: int,
    watch: Watch | None = None,
) -> Result:
    """The bars are gone on return. While they show, rich diverts standard output to them."""
    with progress_bars() as bars:
        if total > 1:
            bars.add_task(f"video {done + 1} of {total}", completed=done, total=total)
        name = escape(typer.format_filename(video, shorten=True))
        # A service says nothing until it has finished, so its bar only pulses.
        task = bars.add_task(name, total=None)
        if isinstance(recognizer, Client):
            return recognizer.recognize(video, **dict(options))
        if bars.disable:
            return recognizer.recognize(video, meter=Meter(watch), **dict(options))
        bars.update(task, total=_seconds_to_read(video, options))
        meter = _Shown(bars, task, name, recognizer.info.input.fps, watch)
        return recognizer.recognize(video, meter=meter, **dict(options))


class _Shown(Meter):
    def __init__(
        self, bars: Progress, task: TaskID, name: str, fps: float, watch: Watch | None
    ) -> None:
        super().__init__(watch)
        self._bars, self._task, self._name, self._fps = bars, task, name, fps

    def lap(self, stage: str) -> None:
        super().lap(stage)
        seconds = self.frames / self._fps
        read = f"{self._name} {seconds // 60:.0f}:{int(seconds % 60):02}"
        self._bars.update(self._task, completed=seconds, description=read)


def _seconds_to_read(video: Path, excerpt: Excerpt) -> float | None:
    ends = [end for end in (_declared_seconds(video), excerpt.end) if end]
    return max(0, min(ends) - excerpt.start) if ends else None


def _declared_seconds(video: Path) -> float | None:
    """A header can be wrong, which only makes the bar wrong. A pipe can be read only once."""
    with suppress(OSError, VideoError):
        if video.is_file():
            with video.open("rb") as file, open_container(file, b"", Limits()) as container:
                return container.duration / av.time_base if container.duration else None
    return None
