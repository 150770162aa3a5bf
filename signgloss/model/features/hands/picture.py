"""Cutting small, turned squares straight from a decoded picture's planes.

The cost is that of the square, whatever the picture's size. A place is a complex number x + iy,
in picture heights as a player shows it, so that turning and scaling are one multiplication.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from signgloss.errors import NotVideoError, OptionError
from signgloss.model.search.beam import Floats
from signgloss.options import Box
from signgloss.video import Frame
from signgloss.video.geometry import Orientation, rescale
from signgloss.video.memory import Memory
from signgloss.video.shaping import HDR, tone_mapper

Places = NDArray[np.complex128]

# Red's and blue's shares of luma, by FFmpeg's number for the colour space. BT.601 is the default.
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_BT601 = 0.299, 0.114
_FULL_RANGE = 2
_READ_IN_PLACE = {
    f"yuv{variant}"
    for chroma in ("420", "422", "444")
    for variant in (f"{chroma}p", f"j{chroma}p", f"{chroma}p10le")
}
_LARGEST_CUT = 256
# The networks know skin by its colour, and find more hands in sepia than in grey.
_SEPIA = np.array([[1], [0.8], [0.68]], np.float32)
# A change of brightness that is more than noise.
_NOTICEABLE = 0.05


@dataclass(frozen=True, slots=True)
class Square:
    centre: complex
    across: complex
    """From the middle of its left side to the middle of its right."""
    mirrored: bool = False

    @classmethod
    def pointing(cls, centre: complex, up: complex, side: float) -> Square:
        return cls(centre, side * 1j * (up / abs(up) if up else -1j))

    @property
    def side(self) -> float:
        return abs(self.across)

    def raised(self, share: float) -> Square:
        return replace(self, centre=self.centre - 1j * share * self.across)

    def places(self, points: NDArray[Any]) -> Places:
        """Where (..., 2 or more) points are, given as shares of the square from its top left."""
        x, y = points[..., 0].astype(float) - 0.5, points[..., 1].astype(float) - 0.5
        return np.asarray(self.centre + self.across * ((-x if self.mirrored else x) + 1j * y))

    def distance(self, other: Square) -> float:
        """How differently the two frame a subject: 0.1 is a shift by a tenth of the side."""
        return (abs(self.centre - other.centre) + abs(self.across - other.across) / 3) / other.side


class Viewer:
    """Shows one video's frames as a player would. The crop follows a change of size."""

    def __init__(self, first: Frame, crop: Box | None) -> None:
        self._orientation = Orientation.of(first.picture)
        self._first_size = width, height = self._orientation.display_size(first)
        if crop and (crop.x + crop.width > width or crop.y + crop.height > height):
            raise OptionError(f"crop {crop} reaches outside the {width}x{height} picture")
        self.region = crop or Box(0, 0, width, height)

    def show(self, frame: Frame) -> Picture:
        size = self._orientation.display_size(frame)
        crop = rescale(self.region, self._first_size, size)
        return Picture(frame.picture, self._orientation, size, crop)


class Picture:
    """Outside the crop, it repeats the crop's edge."""

    def __init__(
        self, stored: av.VideoFrame, orientation: Orientation, size: tuple[int, int], crop: Box
    ) -> None:
        self.size = size
        self.corner = complex(crop.x, crop.y) / size[1]
        self.extent = complex(crop.width, crop.height) / size[1]
        self._transfer = stored.color_trc
        rows = 2 if stored.interlaced_frame and stored.height > 2 else 1  # A field has no combing.
        if stored.format.name not in _READ_IN_PLACE:
            stored = _as_planes(stored)
        bits = stored.format.components[0].bits
        full = stored.color_range == _FULL_RANGE or stored.format.name.startswith("yuvj")
        self._to_rgb = _colour_matrix(stored.colorspace, full, bits)
        self._white = 2**bits - 1
        self._planes = [_Plane(each, bits, rows, orientation, size, crop) for each in stored.planes]

    @property
    def square(self) -> Square:
        """The smallest that holds all of it."""
        return Square(self.corner + self.extent / 2, max(self.extent.real, self.extent.imag))

    def holds(self, place: complex, margin: float = 0) -> bool:
        inside = place - self.corner
        across, down = self.extent.real, self.extent.imag
        return -margin <= inside.real <= across + margin and -margin <= inside.imag <= down + margin

    def cut(self, square: Square, side: int, *, fine: bool = False) -> Floats:
        """(3, side, side) RGB from 0 to 1. A square without any colour is tinted.

        `fine` interpolates even where the nearest pixel would nearly do, at twice the cost.
        """
        # Video has colour at half the resolution.
        colour = np.stack([each.sample(square, side // 2, fine) for each in self._planes[1:]])
        yuv = np.empty((4, side, side), np.float32)
        yuv[0], yuv[3] = self._planes[0].sample(square, side, fine), 1
        yuv[1:3, ::2] = yuv[1:3, 1::2] = colour.repeat(2, axis=2)
        grey = abs(colour - (self._white + 1) / 2).max() < self._white / 200
        rgb: Floats = (self._to_rgb * _SEPIA if grey else self._to_rgb) @ yuv.reshape(4, -1)
        rgb.clip(0, 1, out=rgb)
        if self._transfer in HDR:
            rgb = _to_standard_range(rgb, self._transfer)
        return rgb.reshape(3, side, side)

    def glance(self, square: Square, side: int) -> Floats:
        """(side, side) brightness from 0 to 1, with some of the noise averaged out."""
        values = self._planes[0].sample(square, 2 * side, fine=False)
        rows = values[::2] + values[1::2]
        return np.asarray((rows[:, ::2] + rows[:, 1::2]) / (4 * self._white), np.float32)


class _Plane:
    def __init__(
        self,
        plane: av.video.plane.VideoPlane,
        bits: int,
        rows: int,
        orientation: Orientation,
        size: tuple[int, int],
        crop: Box,
    ) -> None:
        self._values = np.frombuffer(plane, np.uint8 if bits == 8 else "<u2")
        self._stride = rows * plane.line_size // self._values.itemsize
        self._stored = plane.width, max(1, plane.height // rows)
        self._orientation = orientation
        self._aspect = size[0] / size[1]
        self._box = orientation.to_stored(crop, size, self._stored)

    def sample(self, square: Square, side: int, fine: bool) -> Floats:
        corners = self._to_stored(square.places(np.array([[0, 0], [1, 0], [0, 1]])))
        steps = (np.arange(side, dtype=np.float32) + 0.5) / side
        origin, right, below = corners.tolist()
        across, down, box = right - origin, below - origin, self._box
        x = (origin.real + across.real * steps) + (down.real * steps)[:, None]
        y = (origin.imag + across.imag * steps) + (down.imag * steps)[:, None]
        x.clip(box.x, box.x + box.width - 1, out=x)
        y.clip(box.y, box.y + box.height - 1, out=y)
        if fine or abs(across) < side / 2:
            return self._interpolate(x, y)
        return self._at(self._index(np.rint(x), np.rint(y)))

    def _interpolate(self, x: Floats, y: Floats) -> Floats:
        """Bilinear, as MediaPipe cuts what these networks see."""
        column, row = np.floor(x), np.floor(y)
        index, across, down = self._index(column, row), x - column, y - row
        a, b, c, d = (self._at(index, step) for step in (0, 1, self._stride, self._stride + 1))
        upper, lower = a + (b - a) * across, c + (d - c) * across
        return np.asarray(upper + (lower - upper) * down, np.float32)

    def _index(self, column: Floats, row: Floats) -> NDArray[np.intp]:
        return (row.astype(np.int32) * self._stride + column.astype(np.int32)).astype(np.intp)

    def _at(self, index: NDArray[np.intp], offset: int = 0) -> Floats:
        # Past the plane's end is only asked for with a weight of nothing.
        values = self._values[min(offset, len(self._values) - 1) :]
        return values.take(index, mode="clip").astype(np.float32)

    def _to_stored(self, places: Places) -> Places:
        x, y = places.real / self._aspect, places.imag
        x, y = 1 - x if self._orientation.flip_x else x, 1 - y if self._orientation.flip_y else y
        x, y = (y, x) if self._orientation.transposed else (x, y)
        return np.asarray(x * self._stored[0] - 0.5 + 1j * (y * self._stored[1] - 0.5))


def _as_planes(stored: av.VideoFrame) -> av.VideoFrame:
    try:
        return stored.reformat(
            format="yuv444p", dst_colorspace="ITU601", dst_color_range="JPEG", threads=1
        )
    except av.FFmpegError as error:
        memory = Memory()
        memory.expect(stored.width * stored.height)
        memory.check(error)
        raise NotVideoError(f"the pictures cannot be converted: {error.strerror}") from None


@cache
def _colour_matrix(colorspace: int, full_range: bool, bits: int) -> Floats:
    """(3, 4), from a column of stored Y, U, V and 1."""
    red, blue = _LUMA_SHARES.get(colorspace, _BT601)
    r, b = np.array([1, 0, 2 - 2 * red]), np.array([1, 2 - 2 * blue, 0])
    g = (np.array([1, 0, 0]) - red * r - blue * b) / (1 - red - blue)
    step = 2 ** (bits - 8)
    spans = [2**bits - 1] * 3 if full_range else [219 * step, 224 * step, 224 * step]
    zeros = np.array([0 if full_range else 16, 128, 128]) * step
    matrix = np.stack([r, g, b]) / spans
    return np.column_stack([matrix, -matrix @ zeros]).astype(np.float32)


def _to_standard_range(rgb: Floats, transfer: int) -> Floats:
    """(3, pixels). Every cut is mapped at one size, since each size needs its own table."""
    pixels = np.zeros((_LARGEST_CUT, _LARGEST_CUT, 3), np.uint16)
    pixels.reshape(-1, 3)[: rgb.shape[1]] = rgb.T * 65535
    mapper = tone_mapper(transfer, _LARGEST_CUT, "rgb24")
    mapped = mapper.to_standard_range(av.VideoFrame.from_ndarray(pixels, "rgb48le"))
    return np.ascontiguousarray(mapped.reshape(-1, 3)[: rgb.shape[1]].T / 255, np.float32)


class Snapshot:
    """How a square looked, to tell later whether a network need look at it again."""

    def __init__(self, picture: Picture, square: Square, cells: int = 32) -> None:
        self.square = square
        self._before = picture.glance(square, cells)

    def changed(self, picture: Picture) -> NDArray[np.bool_]:
        """(cells, cells)"""
        return abs(picture.glance(self.square, len(self._before)) - self._before) > _NOTICEABLE

    def shift(self, picture: Picture) -> tuple[complex, float]:
        """How far its content seems to have moved, and the share of it that differs even so."""
        before = self._before[::2, ::2]
        cells = len(before)
        around = picture.glance(replace(self.square, across=2 * self.square.across), 4 * cells)
        windows = sliding_window_view(around[::2, ::2], before.shape)
        differences = abs(windows - before)
        down, across = np.unravel_index(differences.sum(axis=(2, 3)).argmin(), windows.shape[:2])
        shift = self.square.across * (complex(across, down) / cells - 0.5 - 0.5j)
        return shift, float((differences[down, across] > 2 * _NOTICEABLE).mean())

    def changed_places(self, picture: Picture) -> Places:
        cells = np.argwhere(self.changed(picture))[:, ::-1]
        return self.square.places((cells + 0.5) / len(self._before))
