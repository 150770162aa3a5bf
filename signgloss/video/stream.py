"""Timestamped pictures, as a camera gives them, as a video."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial

import av
import numpy as np

from signgloss.errors import OptionError
from signgloss.video.decoding import named_errors
from signgloss.video.frame import Frame, Packed, Pixels
from signgloss.video.frame_folder import decode_picture
from signgloss.video.limits import Limits

Picture = bytes | Pixels
"""A JPEG or PNG file's content, or a (height, width, 3) array of RGB bytes."""


def decode_stream(
    pictures: Iterable[tuple[float, Picture]], fps: float, limits: Limits
) -> Iterator[Frame]:
    """Timed from the first picture. The last is on show for one frame at `fps`."""
    origin, previous = None, -math.inf
    for time, picture in pictures:
        if not previous <= time < math.inf or time == -math.inf:
            raise OptionError(f"frames' times must be numbers that never fall; one is {time}")
        origin, previous = time if origin is None else origin, time
        if isinstance(picture, np.ndarray):
            yield Frame(_from_array(picture), time - origin, 1 / fps)
        else:
            yield _from_file(picture, time - origin, 1 / fps, limits)


def as_file(picture: Picture) -> bytes:
    if not isinstance(picture, np.ndarray):
        return picture
    frame = _from_array(picture)
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuvj444p"
    encoder.time_base, encoder.thread_count, encoder.qmin, encoder.qmax = Fraction(1), 1, 2, 2
    with named_errors():
        return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode()]))


def _from_file(content: bytes, time: float, duration: float, limits: Limits) -> Frame:
    picture = decode_picture(content, f"at {time:.2f} s", limits)[2]
    packed = Packed(len(content), partial(_from_file, content, time, duration, limits))
    return Frame(picture, time, duration, packed=packed)


def _from_array(picture: Pixels) -> av.VideoFrame:
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise OptionError(
            f"a frame is (height, width, 3) uint8, not {picture.shape} {picture.dtype}"
        )
    # A copy, since a camera may fill the same array again while this frame is on show.
    return av.VideoFrame.from_ndarray(picture.copy(), "rgb24")
