"""Which frames resampling would drop. Those that no other is built from need no decoding."""

from array import array
from collections.abc import Callable, Iterable
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

Needs = Callable[[float, float], bool]
"""Whether a frame that is on show between these two times will be looked at.

They count from the first picture of a video that is read whole.
"""

# These time each packet as it is shown.
TIMED_AS_SHOWN = {"mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"}
# Over an hour at 60 frames a second, and read within a second.
MOST_PACKETS = 2**18


def worth_planning(
    container: InputContainer, stream: av.VideoStream, first: av.VideoFrame, fps: float
) -> bool:
    # Other frames may be built from one that HEVC calls unreferenced, and a packet of
    # interlaced video may be half a frame.
    decoder = stream.codec_context
    safe = decoder.name == "h264" and not first.interlaced_frame
    gains = decoder.has_b_frames and float(stream.guessed_rate or 0) > 1.5 * fps
    return safe and gains and container.format.name in TIMED_AS_SHOWN


def spare_ticks(
    packets: Iterable[av.Packet[Any]],
    seconds: Callable[[int], float],
    needs: Needs,
    most_fps: float,
) -> set[int]:
    ticks = _one_timeline(packets)
    shown = np.sort(ticks)
    # Only a frame that is stored after a later one. A file remuxed from AVI has none: its
    # times are those of storing, not of showing.
    overtaken = ticks[ticks < np.maximum.accumulate(ticks)]
    places = np.searchsorted(shown, overtaken)
    around = zip(*(map(int, shown[places[places > 0] + step]) for step in (-1, 0, 1)), strict=True)
    return {
        own
        for before, own, after in around
        # Frames that come too fast are decoded, so that the limit on the rate sees them.
        if seconds(own) - seconds(before) > 1 / most_fps and not needs(seconds(own), seconds(after))
    }


def _one_timeline(packets: Iterable[av.Packet[Any]]) -> NDArray[np.int64]:
    """The frames' times as stored; none if they overlap, as where video was cut and joined.

    There, the time that a frame is given depends on which others were decoded.
    """
    every, shown, latest = array("q"), array("q"), -(2**63)
    for packet in packets:
        if not packet.size:
            continue
        ticks = packet.pts
        if ticks is None or (packet.is_keyframe and ticks <= latest) or len(every) > MOST_PACKETS:
            return np.empty(0, np.int64)
        latest = max(latest, ticks)
        every.append(ticks)
        if not packet.is_discard:
            shown.append(ticks)
    return np.array(shown if len(np.unique(every)) == len(every) else [], np.int64)
