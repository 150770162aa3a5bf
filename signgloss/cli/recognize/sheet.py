"""`--show`: a few frames of a video in one picture, with what the model looked at drawn on them."""

import hashlib
import zlib
from pathlib import Path

import numpy as np

from signgloss.errors import OptionError
from signgloss.files import create_atomically, exists, is_dir, is_file, write_atomically
from signgloss.model.features.hands.drawing import draw
from signgloss.model.features.hands.layout import Row
from signgloss.options import Box
from signgloss.results import Result
from signgloss.video import Frame, Pixels
from signgloss.video.geometry import Orientation, rescale
from signgloss.video.stills import Spread, Still, as_png, as_shown, evenly

_ROWS, _COLUMNS, _GAP = 2, 3, 4
_LARGEST_FILE = 16 << 20
_END_BYTES = 12


class Sheet:
    """It watches the recognition itself, so the video is read once and may be a pipe."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spread = Spread()
        if path.suffix.lower() != ".png":
            raise OptionError(f"--show writes a PNG picture, and {path} does not end in .png")
        if not is_dir(path.parent):
            raise OptionError(f"--show: there is no folder {path.parent}")
        self._replaces()

    def watch(self, frame: Frame, landmarks: Row | None) -> None:
        if not self._spread.stills:
            self._size = Orientation.of(frame.picture).display_size(frame)
        if self._spread.wants_next():
            self._spread.keep(Still(frame.time, draw(as_shown(frame), landmarks)))

    def write(self, result: Result) -> None:
        """Frames with signing are shown if there are enough."""
        count, stills, tiles = _ROWS * _COLUMNS, self._spread.stills, []
        signed = [s for s in stills if any(g.start <= s.time < g.end for g in result.segments)]
        for time, picture in evenly(signed if len(signed) >= count else stills, count):
            size = picture.shape[1], picture.shape[0]
            tiles.append(draw(picture, box=rescale(_region_at(time, result), self._size, size)))
        write = write_atomically if self._replaces() else create_atomically
        write(self._path, _signed(as_png(_side_by_side(tiles))))

    def _replaces(self) -> bool:
        """Only an untouched picture of our own may be lost."""
        path = self._path
        if not exists(path, follow_symlinks=False):
            return False
        if is_file(path) and not path.is_symlink() and path.stat().st_size < _LARGEST_FILE:
            content = path.read_bytes()
            if content == _signed(
                content[: -len(_signed(b"")) - _END_BYTES] + content[-_END_BYTES:]
            ):
                return True
        raise OptionError(
            f"{path} already exists and is not as --show wrote it; choose another name"
        )


def _region_at(time: float, result: Result) -> Box:
    """That of the nearest segment."""
    nearest = min(result.segments, key=lambda s: max(s.start - time, time - s.end), default=None)
    return (nearest and nearest.region) or result.region


def _side_by_side(tiles: list[Pixels]) -> Pixels:
    height, width = (max(tile.shape[axis] for tile in tiles) + _GAP for axis in (0, 1))
    rows, columns = -(-len(tiles) // _COLUMNS), min(len(tiles), _COLUMNS)
    sheet = np.full((rows * height - _GAP, columns * width - _GAP, 3), 255, np.uint8)
    for at, tile in enumerate(tiles):
        top, left = at // _COLUMNS * height, at % _COLUMNS * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet


def _signed(png: bytes) -> bytes:
    """With its own checksum as a comment, since an editor may keep a mere name."""
    text = b"Comment\0signgloss " + hashlib.sha256(png).hexdigest().encode()
    chunk = len(text).to_bytes(4) + b"tEXt" + text + zlib.crc32(b"tEXt" + text).to_bytes(4)
    return png[:-_END_BYTES] + chunk + png[-_END_BYTES:]
