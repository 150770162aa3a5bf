"""Where `recognize` puts each result, and in what form."""

import json
import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import typer
from pydantic import ValidationError

from signgloss.cli.console import as_utf8, print_utf8
from signgloss.cli.finding import Video, absolute, distinct_names
from signgloss.cli.printing import as_text
from signgloss.errors import OptionError
from signgloss.evaluation.formats import Format, render
from signgloss.evaluation.formats.ctm import as_ctm, ctm_id
from signgloss.files import exists, is_dir
from signgloss.results import Result

Form = Literal["text", Format]


class Output:
    """A file for each video under `folder`, or without one, standard output."""

    def __init__(self, videos: Sequence[Video], form: Form, folder: Path | None) -> None:
        self._form, self._files, self._ids = form, {}, {}
        paths = [video.path for video in videos]
        if form == "ctm":
            ids = distinct_names(videos, nested=False, spell=ctm_id)
            self._ids = dict(zip(paths, ids, strict=True))
        if folder:
            suffix = "txt" if form == "text" else form
            names = distinct_names(videos, nested=True)
            self._files = {p: folder / f"{n}.{suffix}" for p, n in zip(paths, names, strict=True)}
            if exists(folder, follow_symlinks=False) and not is_dir(folder):
                raise OptionError(f"--out takes a folder, and {folder} is a file")
        elif len(videos) > 1 and form in ("vtt", "srt", "eaf"):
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
                return saved.endswith(as_text("", result))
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
            _write_new(file, as_utf8(text))
        elif self._form == "text":
            print(text, end="", flush=True)
        else:
            print_utf8(text)

    def _text(self, video: Path, result: Result, folder: Path) -> str:
        name = typer.format_filename(video)
        match self._form:
            case "text":
                return as_text(name, result)
            case "json":
                return json.dumps({"video": name, **result.model_dump()}, ensure_ascii=False) + "\n"
            case "ctm":
                return as_ctm(result, self._ids[video])
            case form:
                return render(result, form, absolute(video), folder.resolve())


def _write_new(path: Path, content: bytes) -> None:
    """Whole or not at all, and never over a file, even one that appeared a moment ago."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        try:
            path.hardlink_to(partial)
        except OSError:
            # Memory cards and some network drives have no hard links. Claiming the name fails
            # if it is taken, whereas asking whether it is can be answered wrongly.
            path.touch(exist_ok=False)
            try:
                partial.replace(path)
            except OSError:
                path.unlink()
                raise
    except FileExistsError:
        raise OptionError(f"{path} appeared meanwhile, and was left as it is") from None
    finally:
        partial.unlink(missing_ok=True)
