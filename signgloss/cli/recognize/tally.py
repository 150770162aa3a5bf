"""The videos that need a second look, listed when `recognize` ends."""

from pathlib import Path

import typer

from signgloss.cli.console import complain, console
from signgloss.results import Result


class Tally:
    def __init__(self) -> None:
        self.recognised = self.skipped = 0
        self.failed: list[str] = []
        self.stale: list[str] = []
        self.left_out: list[str] = []
        self._empty: list[str] = []
        self._uncertain: list[str] = []

    def add(self, video: Path, result: Result) -> None:
        self.recognised += 1
        name, segments = typer.format_filename(video), result.segments
        doubted = [segment for segment in segments if segment.uncertain]
        if not result.text:
            self._empty.append(name)
        if doubted and len(segments) > 1:
            self._uncertain.append(f"{name} ({len(doubted)} of {len(segments)} segments)")
        elif doubt := result.doubt or next((segment.doubt for segment in doubted), ""):
            self._uncertain.append(f"{name} ({doubt.removeprefix('uncertain: ')})")

    def fail(self, video: Path, cause: object) -> None:
        self.failed.append(f"{typer.format_filename(video)}: {cause}")
        complain(self.failed[-1])

    def skip(self, video: Path, file: Path) -> None:
        self.skipped += 1
        console.print(f"skipped {typer.format_filename(video)}: {file} is up to date")

    def leave_stale(self, video: Path, file: Path, cause: str) -> None:
        self.stale.append(f"{file}: {cause}")
        complain(
            f"{file} was left as it is, and may not fit {typer.format_filename(video)}: {cause}"
        )

    def show(self) -> None:
        lists = {
            "annotations left out": self.left_out,
            "no signing found": self._empty,
            "uncertain": self._uncertain,
        }
        # A lone video's error is on the line above.
        if self.recognised + self.skipped + len(self.stale) + len(self.failed) > 1:
            skipped = f", {self.skipped} skipped" if self.skipped else ""
            stale = f", {len(self.stale)} stale" if self.stale else ""
            console.print(
                f"{self.recognised} recognised{skipped}{stale}, {len(self.failed)} failed"
            )
            lists = {"failed": self.failed, "stale": self.stale, **lists}
        for heading, lines in lists.items():
            if lines:
                console.print("\n  ".join([f"{heading}:", *lines]))
        if self.stale:
            console.print(
                "Move a stale file away to have it written again, or use another --out. "
                "--accept-existing takes the files there to be up to date."
            )
