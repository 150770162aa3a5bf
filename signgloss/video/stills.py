"""Single pictures of a video, for people to look at."""

from typing import NamedTuple

import av
import numpy as np

from signgloss.options import Excerpt
from signgloss.video import Source, read_frames
from signgloss.video.frame import Frame, InputSpec, Pixels
from signgloss.video.geometry import Orientation
from signgloss.video.shaping import Shaper

_SMALL_SIDE, _MOST_KEPT = 240, 32
_GLANCES_A_SECOND = 8


def as_shown(frame: Frame, longest: int = 640) -> Pixels:
    """The whole frame as a player shows it, with this many pixels on its longer side."""
    width, height = Orientation.of(frame.picture).display_size(frame)
    spec = InputSpec(fps=1, aspect=width / height, resize=longest, size=longest, grey=False)
    square = np.ascontiguousarray(Shaper(spec, None).shape(frame))
    width, height = (max(1, side * longest // max(width, height)) for side in (width, height))
    shown = av.VideoFrame.from_ndarray(square, "rgb24").to_ndarray(width=width, height=height)
    return shown.astype(np.uint8, copy=False)


class Still(NamedTuple):
    time: float
    picture: Pixels


class Spread:
    """Keeps evenly spaced stills, however many frames come."""

    def __init__(self) -> None:
        self.stills: list[Still] = []
        self._seen, self._every = 0, 1

    def wants_next(self) -> bool:
        self._seen += 1
        return (self._seen - 1) % self._every == 0

    def keep(self, still: Still) -> None:
        self.stills.append(still)
        if len(self.stills) > _MOST_KEPT:
            self.stills, self._every = self.stills[::2], 2 * self._every


def evenly(stills: list[Still], count: int) -> list[Still]:
    return [
        stills[at]
        for at in sorted({(2 * n + 1) * len(stills) // (2 * count) for n in range(count)})
    ]


def spread_over(video: Source, excerpt: Excerpt, count: int) -> list[Still]:
    """At most `count` small ones, from all through the excerpt."""
    spread = Spread()
    for frame in read_frames(video, _GLANCES_A_SECOND, excerpt):
        if spread.wants_next():
            spread.keep(Still(frame.time, as_shown(frame, _SMALL_SIDE)))
    return evenly(spread.stills, count)


def as_png(picture: Pixels) -> bytes:
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width = picture.shape[:2]
    encoder.pix_fmt = "rgb24"
    packets = [*encoder.encode(av.VideoFrame.from_ndarray(picture, "rgb24")), *encoder.encode()]
    return b"".join(map(bytes, packets))
