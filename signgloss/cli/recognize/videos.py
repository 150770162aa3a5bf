"""The videos that the command line names, and a distinct name for each."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from signgloss.cli.console import console
from signgloss.corpus.info import INFO
from signgloss.corpus.paths import name_key, sentence_folder
from signgloss.corpus.prepare.folders import VIDEO_SUFFIX, files_under, visible
from signgloss.corpus.prepare.lengths import folder_length
from signgloss.errors import EmptyVideoError, NotVideoError, OptionError, VideoError, listed
from signgloss.files import is_dir, is_file
from signgloss.video.containers.opening import open_container, video_stream
from signgloss.video.limits import Limits

# A corpus has millions of these, too many to look into.
_PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g)", re.IGNORECASE)
# The reader cannot read these videos, and should be the one to say so.
_FOREIGN_SUFFIX = re.compile(r"\.(dv|rm|rmvb|wtv|y4m|m[12]v|h26[45]|hevc|mjpe?g)", re.IGNORECASE)


class VideoPath(NamedTuple):
    path: Path
    within: Path
    """Its path within the folder that was searched; otherwise its name."""


def absolute(path: Path) -> Path:
    """Without `..`. The last part is kept, since a link's name is the one that the user knows."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def find_videos(given: Path) -> list[VideoPath]:
    """What holds no video stands for itself, and the reader says what is wrong with it."""
    itself = [VideoPath(given, Path(_known_by(absolute(given)).name))]
    if not is_dir(given):
        return itself
    files = list(files_under(given))
    if passed_over := list(map(str, _passed_over(given))):
        console.print(
            f"hidden videos and prepared corpora are read only when named: {listed(passed_over)}"
        )
    videos = list(filter(_is_video, files))
    # A GIF among frames is their preview, and does not make thumbnails of them.
    films = [path for path in videos if path.suffix.lower() != ".gif"]
    others = sorted({path.parent for path in files} - {path.parent for path in films})
    frames = [folder for folder in others if _holds_frames(folder)]
    if films and frames:
        names = listed([str(folder) for folder in frames], 3)
        console.print(f"{given} holds video files, so pictures were not taken for frames: {names}")
        frames = []
    elif given in frames:
        frames = [given]

    def within(path: Path) -> Path:
        known = _known_by(path)
        return itself[0].within if given in (path, known) else known.relative_to(given)

    return [VideoPath(path, within(path)) for path in (*frames, *videos)] or itself


def _is_video(path: Path) -> bool:
    """By its name, or else by its content, which is all that the reader goes by."""
    if VIDEO_SUFFIX.fullmatch(path.suffix) or _FOREIGN_SUFFIX.fullmatch(path.suffix):
        return True
    try:
        if _PICTURE_SUFFIX.fullmatch(path.suffix) or not is_file(path):
            return False
        with path.open("rb") as file, open_container(file, file.read(4096), Limits()) as opened:
            video_stream(opened)
    except NotVideoError:
        return False
    except VideoError, OSError, MemoryError:
        pass  # It may be one, and the reader will report the fault.
    return True


def _passed_over(given: Path) -> Iterator[Path]:
    """What `files_under` leaves out, where that holds video."""
    for folder, folders, files in given.walk():
        hidden = [folder / name for name in files if name[0] == "." and name[:2] != "._"]
        yield from filter(_is_video, hidden)
        for name in sorted(folders):
            if name[0] == "." or (folder / name / INFO).exists():
                folders.remove(name)
                inside = (folder / name).rglob("*")
                if name[0] != "." or any(VIDEO_SUFFIX.fullmatch(path.suffix) for path in inside):
                    yield folder / name


def _known_by(path: Path) -> Path:
    """Beside other things, such a folder is one of several numbered videos."""
    folder = sentence_folder(path)
    return folder if folder != path and is_dir(path) and visible(folder) == [path] else path


def _holds_frames(folder: Path) -> bool:
    try:
        return folder_length(folder, 1).frames > 1
    except VideoError as error:
        # Any other fault is for the reader to report.
        return not isinstance(error, EmptyVideoError)


def distinct_names(
    videos: Sequence[VideoPath], *, nested: bool, spell: Callable[[str], str] = str
) -> list[str]:
    """Each one's name without its suffix, and with its subfolder if `nested`.

    Those that would clash keep their suffix, and failing that the folders that tell them apart.
    """
    paths = [absolute(video.path) for video in videos]
    choices = [[video.within if nested else Path(video.within.name)] for video in videos]
    if len({path.drive for path in paths}) == 1:
        common = os.path.commonpath([path.parent for path in paths])
        for path, choice in zip(paths, choices, strict=True):
            choice.append(path.relative_to(common))
    ladders = [
        [spell(name) for path in choice for name in _short_and_long(path, video.path.is_dir())]
        for video, choice in zip(videos, choices, strict=True)
    ]
    while True:
        # Many file systems ignore case.
        keys = [name_key(ladder[0], any_case=True) for ladder in ladders]
        uses = Counter(keys)
        clashing = [
            its for its, key in zip(ladders, keys, strict=True) if uses[key] > 1 and its[1:]
        ]
        if not clashing:
            break
        for ladder in clashing:
            del ladder[0]
    names = [ladder[0] for ladder in ladders]
    if same := [name for name, count in Counter(names).items() if count > 1]:
        raise OptionError(f"two videos would both be named {same[0]}; rename one")
    return names


def _short_and_long(path: Path, is_folder: bool) -> tuple[str, str]:
    """A dot in a folder's name starts no suffix."""
    return (path if is_folder else path.parent / path.stem).as_posix(), path.as_posix()
