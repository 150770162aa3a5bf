"""How much video a file holds, by its header. It is for planning, so nothing is checked."""

import io
import math
from contextlib import suppress
from typing import IO, NamedTuple

import av

from signgloss.errors import VideoError
from signgloss.options import Excerpt
from signgloss.video.containers.opening import open_container, video_stream
from signgloss.video.decoding import named_errors
from signgloss.video.limits import Limits

# A browser's recorder writes no length, and about this many bytes a second.
_RECORDER_BYTES = 250_000


class Extent(NamedTuple):
    seconds: float = 0
    pixels: int = 0
    """Of a frame."""


def extent_of(file: IO[bytes], excerpt: Excerpt, limits: Limits) -> Extent:
    """It is nothing for a file that reading will refuse at once."""
    size = file.seek(0, io.SEEK_END)
    with (
        suppress(VideoError),
        named_errors(),
        open_container(file, b"", limits, decodes=False) as header,
    ):
        picture = video_stream(header).codec_context
        whole = header.duration / av.time_base if header.duration else size / _RECORDER_BYTES
        seconds = min(whole, excerpt.end or math.inf) - excerpt.start
        if header.duration:
            limits.check_length(seconds)
        limits.check_size(picture.width, picture.height)
        return Extent(seconds, picture.width * picture.height)
    return Extent()
