"""Where `recognize` puts each result, and in what form."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import typer
from pydantic import ValidationError

from signgloss.cli.console import as_utf8, print_utf8
from signgloss.cli.recognize.elan import ElanFiles
from signgloss.cli.recognize.videos import VideoPath, absolute, distinct_names
from signgloss.errors import OptionError
from signgloss.files import create_atomically, exists, is_dir
from signgloss.formats import Format, render
from signgloss.formats.elan.adding import free_prefix, with_tiers
from signgloss.formats.nist import as_ctm, ctm_id
from signgloss.results import Ranked, Result

Form = Literal["text", Format]


class Output:
    """A file for each video under `folder`, or without one, standard output."""

    def __init__(
        self,
        videos: Sequence[VideoPath],
        form: Form,
        folder: Path | None,
        elan: ElanFiles | None = None,
    ) -> None:
        self._form, self._files, self._ids = form, {}, {}
        self._elan = elan or ElanFiles()
        self.tier_prefix = ""
        """Of the tiers that were last added to an ELAN file."""
        paths = [video.path for video in videos]
        if form == "ctm":
            ids = distinct_names(self._elan.as_videos(videos), nested=False, spell=ctm_id)
            self._ids = dict(zip(paths, ids, strict=True))
        if folder:
            suffix = "txt" if form == "text" else form
            names = distinct_names(videos, nested=True)
            self._files = {p: folder / f"{n}.{suffix}" for p, n in zip(paths, names, strict=True)}
            if exists(folder, follow_symlinks=False) and not is_dir(folder):
                raise OptionError(f"--out takes a folder, and {folder} is a file")
        elif len(videos) > 1 and form not in ("text", "json", "ctm"):
            raise OptionError(
                f"a .{form} file holds one video, and there are {len(videos)}; give --out FOLDER"
            )

    def file(self, video: Path) -> Path | None:
        return self._files.get(video)

    def holds(self, video: Path, result: Result) -> bool:
        """Whether the video's file has this result, wherever the video lay when it was written."""
        file = self._files[video]
        saved = file.read_text(encoding="utf-8", errors="replace")
        match self._form:
            case "text":
                return saved.endswith(result_text("", result))
            case "json":
                try:
                    return Result.model_validate_json(saved) == result
                except ValidationError:
                    return False
            case "eaf":
                tiers = self._text(video, result, file.parent).partition("</HEADER>")[2]
                return saved.endswith(tiers)
            case _:
                return saved == self._text(video, result, file.parent)

    def check(self, video: Path) -> None:
        """Fail before the video is recognised, which can take an hour."""
        if self._form == "eaf" and is_dir(video):
            raise OptionError("ELAN needs a video file, and this is a folder without any")
        if file := self._files.get(video):
            file.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(file.parent, os.W_OK):
                raise OptionError(f"{file.parent} cannot be written to")

    def put(self, video: Path, result: Result) -> None:
        file = self._files.get(video)
        text = self._text(video, result, file.parent if file else Path())
        if file:
            try:
                create_atomically(file, as_utf8(text))
            except FileExistsError:
                raise OptionError(f"{file} appeared meanwhile, and was left as it is") from None
        elif self._form == "text":
            print(text, end="", flush=True)
        else:
            print_utf8(text)

    def _text(self, video: Path, result: Result, folder: Path) -> str:
        if self._form == "eaf" and (opened := self._elan.open(video)):
            self.tier_prefix = free_prefix(opened[0])
            return with_tiers(*opened, result, folder.resolve())
        name = typer.format_filename(self._elan.video(video))
        match self._form:
            case "text":
                return result_text(name, result)
            case "json":
                return json.dumps({"video": name, **result.model_dump()}, ensure_ascii=False) + "\n"
            case "ctm":
                return as_ctm(result, self._ids[video])
            case form:
                return render(result, form, absolute(video), folder.resolve())


def result_text(name: str, result: Result) -> str:
    if len(result.segments) < 2:
        return "".join(f"{line}\n" for line in _ranked(name, result))
    doubt = f" ({result.doubt})" if result.doubt else ""
    lines = [f"{name}: {len(result.segments)} segments in {result.duration:.1f} s{doubt}"]
    for segment in result.segments:
        heading = f"{segment.start:.2f} to {segment.end:.2f} s"
        lines += [f"  {line}" for line in _ranked(heading, segment)]
    return "".join(f"{line}\n" for line in lines)


def _ranked(heading: str, ranked: Ranked) -> list[str]:
    doubt = f" ({ranked.doubt})" if ranked.doubt else ""
    best, *others = ranked.candidates
    unread = ranked.uncertain and not ranked.unfamiliar
    nothing = "no gloss was read" if unread else "no signing found"
    lines = [f"{heading}: {best.text or nothing}{doubt}"]
    for g in best.glosses:
        mark = " (uncertain)" if g.uncertain else ""
        lines.append(f"  {g.start:6.2f} {g.end:6.2f} s  {g.confidence:4.0%}  {g.gloss}{mark}")
    if others:
        lines.append("  candidates:")
        lines += [f"  {c.confidence:6.1%}  {c.text or '(no signing)'}" for c in ranked.candidates]
    return lines
