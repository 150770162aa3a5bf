"""Finding things in the folder that the user points at."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from signgloss.corpus.info import INFO
from signgloss.errors import CorpusError
from signgloss.files import exists, is_dir, is_file

VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|qt|f4v|ismv|mj2|3gpp?|3g2|mkv|mk3d|webm|avi|divx|flv|wmv|asf|dvr-ms|og[vm]|mxf"
    r"|mp(e|e?g|e?g2|eg4)|m2p|mod|tod|vob|vro|m?ts|m2ts?)",
    re.IGNORECASE,
)
_MOST_LEVELS = 4


def existing(source: Path) -> Path:
    if not exists(source):
        raise CorpusError(f"{source} does not exist")
    return source.resolve()


def visible(folder: Path) -> list[Path]:
    """Without what archivers and file managers leave behind, or a corpus prepared earlier."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.name[0] != "."
        and path.name not in ("__MACOSX", "Thumbs.db", "desktop.ini")
        and not exists(path / INFO)
    )


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links to folders are followed, but not round a loop."""
    if (real := folder.resolve()) not in above:
        for path in visible(folder):
            yield from files_under(path, above | {real}) if is_dir(path) else [path]


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def originals(paths: Iterable[Path]) -> dict[Path, Path]:
    """For each file, the first with the same content. Only those of equal size are read."""
    sizes = {path: path.stat().st_size for path in dict.fromkeys(paths)}
    uses = Counter(sizes.values())
    firsts: dict[object, Path] = {}
    return {
        path: firsts.setdefault(digest(path) if uses[size] > 1 else size, path)
        for path, size in sizes.items()
    }


def find_release(source: Path, marker: str) -> Path | None:
    """The folder that holds the path `marker`: `source`, or one a few levels below or above it."""
    source = existing(source)
    for folder in [source, *source.parents][: _MOST_LEVELS + 1]:
        if exists(folder / marker):
            return folder
    level = [source] if is_dir(source) else []
    for _ in range(1, _MOST_LEVELS):
        level = [below for folder in level for below in _open_folders(folder)]
        roots = [folder for folder in level if exists(folder / marker)]
        if len({root.resolve() for root in roots}) > 1:
            raise CorpusError(f"{source} holds several releases; name one: {_names(roots)}")
        if roots:
            return roots[0]
    return None


def _open_folders(folder: Path) -> list[Path]:
    """Unlike a glob, this passes over only what we may not enter, such as lost+found."""
    return sorted(p for p in folder.iterdir() if is_dir(p) and os.access(p, os.R_OK | os.X_OK))


def require_release(source: Path, marker: str, name: str) -> Path:
    if root := find_release(source, marker):
        return root
    hint = "; unpack it first" if is_file(source) else ""
    raise CorpusError(f"{source} is not an unpacked {name} release: it has no {marker}{hint}")


def _names(paths: list[Path]) -> str:
    return ", ".join(map(str, paths))
