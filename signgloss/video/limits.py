"""How much video one recognition may be asked to read."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pydantic import PositiveInt, TypeAdapter, ValidationError

from signgloss.errors import OptionError, VideoLimitError
from signgloss.video.frame import Frame

USUAL_PIXELS, PIXELS_VARIABLE = 4096 * 2160, "SIGNGLOSS_MAX_PIXELS"
_PIXELS = TypeAdapter(PositiveInt)

# The rate is taken over this many frames, with this much room for jittery timestamps.
_RATE_FRAMES, _JITTER = 60, 1.1
# Joining from between key frames squeezes the frames since the last one into an instant.
_INSTANT_SECONDS, _MOST_SQUEEZED = 0.0005, 600


def _default_pixels() -> int:
    given = os.environ.get(PIXELS_VARIABLE) or USUAL_PIXELS
    try:
        return _PIXELS.validate_python(given)
    except ValidationError:
        raise OptionError(
            f"{PIXELS_VARIABLE} is width times height as one whole number, such as "
            f"{USUAL_PIXELS}, not {given!r}"
        ) from None


@dataclass(frozen=True)
class Limits:
    seconds: float = 3600
    pixels: float = field(default_factory=_default_pixels)
    """Width times height of a frame. Default: SIGNGLOSS_MAX_PIXELS, or 4096 x 2160."""
    fps: float = math.inf
    skipped_seconds: float = math.inf
    """Decoded before `start`, in a file that cannot seek to it."""

    def check_length(self, seconds: float) -> None:
        if seconds > self.seconds + 0.5:
            raise VideoLimitError(f"the video is longer than the limit of {self.seconds:g} seconds")

    def check_skipped(self, seconds: float) -> None:
        if seconds > self.skipped_seconds:
            raise VideoLimitError(
                f"reaching start means decoding more than the limit of {self.skipped_seconds:g} "
                "seconds; cut the video first"
            )

    def check_size(self, width: int, height: int) -> None:
        if width * height > self.pixels:
            raise self.too_large(f"the picture is {width}x{height},")

    def too_large(self, what: str) -> VideoLimitError:
        remedy = f"{PIXELS_VARIABLE} sets the default"
        return VideoLimitError(f"{what} past the limit of {self.pixels:.0f} pixels ({remedy})")

    def checked(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Size and rate are those of the decoded frames, whatever the header says."""
        times: deque[float] = deque(maxlen=_RATE_FRAMES + 1)
        least_span = _RATE_FRAMES / (_JITTER * self.fps)
        squeezed = previous = 0.0
        for frame in frames:
            self.check_size(frame.picture.width, frame.picture.height)
            gap, previous = frame.time - previous, frame.time
            under_way = times and times[-1] - times[0] >= least_span
            if under_way and gap < _INSTANT_SECONDS and squeezed < _MOST_SQUEEZED:
                squeezed += 1
            else:
                # The allowance comes back at the limit's own rate, so work at most doubles.
                squeezed = max(0, squeezed - gap * self.fps) if gap else squeezed
                times.append(frame.time)
            if len(times) > _RATE_FRAMES and times[-1] - times[0] < least_span:
                raise VideoLimitError(
                    f"near {frame.time:.1f} s the video is past the limit of "
                    f"{self.fps:g} frames a second"
                )
            yield frame
