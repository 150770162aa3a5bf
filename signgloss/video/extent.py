"""How much video a file holds, for planning. Headers often lack a length or have a wrong one."""

import math
from contextlib import suppress
from typing import IO, NamedTuple, cast

import av

from signgloss.errors import VideoError
from signgloss.options import Excerpt
from signgloss.video.containers.passing_over import MOST_PACKETS
from signgloss.video.containers.video_file import second_reading
from signgloss.video.decoding import named_errors
from signgloss.video.limits import Limits


class Extent(NamedTuple):
    seconds: float = 0
    pixels: int = 0
    """Of a frame."""


def extent_of(file: IO[bytes], excerpt: Excerpt, limits: Limits) -> Extent:
    """By its packets' times. It is nothing if the file is too long or no video."""
    first, seconds, pixels, end = math.inf, 0.0, 0, excerpt.end or math.inf
    with suppress(VideoError), named_errors():
        with second_reading(file, b"", limits, decodes=False) as packets:
            for count, packet in enumerate(packets):
                if count > MOST_PACKETS:
                    return Extent(end - excerpt.start, pixels)
                ticks = packet.dts if packet.pts is None else packet.pts
                if ticks is not None and packet.time_base and not packet.is_discard:
                    pixels = pixels or _pixels(cast(av.VideoStream, packet.stream))
                    first = min(first, time := ticks * float(packet.time_base))
                    seconds = max(seconds, min(end, time - first) - excerpt.start)
                    limits.check_length(seconds)
                    if time - first >= end:
                        break
        return Extent(seconds, pixels)
    return Extent()


def _pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
