"""Single pictures of a video, for people to look at."""

import av
import numpy as np

from signgloss.video.frame import Frame, InputSpec, Pixels
from signgloss.video.geometry import Orientation
from signgloss.video.shaping import Shaper

_SIDE = 640


def as_shown(frame: Frame) -> Pixels:
    """The whole frame as a player shows it, with 640 pixels on its longer side."""
    width, height = Orientation.of(frame.picture).display_size(frame)
    spec = InputSpec(fps=1, aspect=width / height, resize=_SIDE, size=_SIDE, grey=False)
    square = np.ascontiguousarray(Shaper(spec, None).shape(frame))
    width, height = (max(1, side * _SIDE // max(width, height)) for side in (width, height))
    shown = av.VideoFrame.from_ndarray(square, "rgb24").to_ndarray(width=width, height=height)
    return shown.astype(np.uint8, copy=False)
