"""What each file under `--out` was made from, kept in a hidden file in the same folder.

The record is apart from the file, so that a correction by hand leaves it true.
"""

import hashlib
import json
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from signgloss.corpus.prepare.folders import digest
from signgloss.evaluation.system import System
from signgloss.files import is_dir
from signgloss.results import Frozen
from signgloss.video.decoding import named_errors
from signgloss.video.frame_folder import frame_names

RECORD = ".signgloss-origins"


class VideoBytes:
    """A video's bytes as they are now, and those of the ELAN file that it came by."""

    def __init__(self, video: Path, eaf: Path | None = None) -> None:
        self._video, self.eaf = video, eaf
        with named_errors():
            self.is_folder = is_dir(video)
            names = sorted(frame_names(video)) if self.is_folder else []
            self._files = [video / name for name in names] or [video]
            self._files += [eaf] if eaf else []
            stats = [file.stat() for file in self._files]
        # A pipe can be read only once, and that is left to the recognizer.
        self._is_stored = all(stat.S_ISREG(each.st_mode) for each in stats)
        # A copy can keep the size and modification time, but not the other two.
        self.stamp = _hash((s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in stats)

    @cached_property
    def content(self) -> str:
        """A hash. Empty if the bytes that were there at first can no longer be had."""
        with named_errors():
            content = _hash(map(digest, self._files)) if self._is_stored else ""
        return content if VideoBytes(self._video, self.eaf).stamp == self.stamp else ""


class Origin(Frozen):
    format: Literal[1] = 1
    file: str
    content: str
    stamp: str
    """While this is the same, the video need not be read to know its content."""
    system: System


class Origins:
    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Origin]] = {}

    def staleness(self, file: Path, source: VideoBytes, system: System) -> str | None:
        """What has changed since `file` was written, in words. None if nothing says."""
        origin = self._beside(file).get(file.name)
        if origin is None or not origin.content:
            return None
        if origin.stamp != source.stamp:
            if origin.content != source.content:
                return f"the {'ELAN file or its ' if source.eaf else ''}video has changed"
            # This only saves the next run's reading, and an archive may be read-only.
            with suppress(OSError):
                self.record(file, source, origin.system)
        return origin.system.changes(system)

    def record(self, file: Path, source: VideoBytes, system: System) -> None:
        origin = Origin(file=file.name, content=source.content, stamp=source.stamp, system=system)
        # Appending lets runs share a folder. The line break ends a line that a kill cut short.
        with file.with_name(RECORD).open("ab") as record:
            record.write(f"\n{json.dumps(origin.model_dump())}".encode())

    def _beside(self, file: Path) -> dict[str, Origin]:
        """A file's last line counts. Without a line that can be read, its origin is unknown."""
        if file.parent not in self._folders:
            origins = {}
            with suppress(FileNotFoundError):
                for line in file.with_name(RECORD).read_bytes().splitlines():
                    with suppress(ValueError):
                        origin = Origin.model_validate(json.loads(line))
                        origins[origin.file] = origin
            self._folders[file.parent] = origins
        return self._folders[file.parent]


def _hash(parts: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(parts)).encode()).hexdigest()[:32]
