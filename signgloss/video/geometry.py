"""Where the pixels of a stored picture end up on a player's screen."""

from dataclasses import dataclass

import av
import numpy as np

from signgloss.options import Box
from signgloss.video.frame import Frame, Pixels


@dataclass(frozen=True)
class Orientation:
    """A display matrix, to the nearest quarter turn: transpose first, then flip."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Orientation:
        # PyAV's rotation angle hides a mirror, which would swap the signer's hands.
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
        if abs(a) >= abs(b):
            return cls(False, a < 0, d < 0)
        return cls(True, c < 0, b < 0)

    def display_size(self, frame: Frame) -> tuple[int, int]:
        width = max(1, round(frame.picture.width * frame.pixel_aspect))
        height = frame.picture.height
        return (height, width) if self.transposed else (width, height)

    def apply(self, pixels: Pixels) -> Pixels:
        if self.transposed:
            pixels = pixels.swapaxes(0, 1)
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]

    def to_stored(self, box: Box, display: tuple[int, int], stored: tuple[int, int]) -> Box:
        """The stored pixels that are shown inside `box`."""
        x = display[0] - box.x - box.width if self.flip_x else box.x
        y = display[1] - box.y - box.height if self.flip_y else box.y
        if self.transposed:
            return rescale(Box(y, x, box.height, box.width), display[::-1], stored)
        return rescale(Box(x, y, box.width, box.height), display, stored)


def rescale(box: Box, source: tuple[int, int], target: tuple[int, int]) -> Box:
    """The same share of a picture of another size, at least one pixel of it."""
    across, down = target[0] / source[0], target[1] / source[1]
    width, height = max(1, round(box.width * across)), max(1, round(box.height * down))
    x = min(round(box.x * across), target[0] - width)
    y = min(round(box.y * down), target[1] - height)
    return Box(x, y, width, height)


def centre_crop(box: Box, aspect: float) -> Box:
    """The largest box of this aspect ratio in the middle of `box`."""
    width = min(box.width, max(1, round(box.height * aspect)))
    height = min(box.height, max(1, round(box.width / aspect)))
    return Box(box.x + (box.width - width) // 2, box.y + (box.height - height) // 2, width, height)
