"""A player's clock: it runs from the container's start, which may be before the first picture."""

import av
from av.container import InputContainer

from signgloss.errors import DamagedVideoError
from signgloss.video.containers.broadcast import BROADCAST, programme
from signgloss.video.frame import Frame

# These time a picture as it leaves the decoder, which B-frames make late.
_TIMED_AS_STORED = {"avi", "asf"}
# Sound encoders begin with up to 48 ms of padding. A picture that follows only that is not late.
_PRIMING_SECONDS = 0.05


class Clock:
    """Times that never run backwards, whatever the stream says."""

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, first: av.VideoFrame
    ) -> None:
        self._tick = float(stream.time_base or 1)
        self._nominal_duration = 1 / float(stream.guessed_rate or 25)
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._lead = _lead(container, stream, first)
        self._origin = (first.best_effort_timestamp or 0) * self._tick - self._lead
        self._spliced = container.format.name in BROADCAST
        self._previous: Frame | None = None

    def ticks(self, time: float) -> int:
        return int((time + self._origin) / self._tick)

    def since_first_picture(self, ticks: int) -> float:
        return ticks * self._tick - self._origin - self._lead

    def stamp(self, picture: av.VideoFrame) -> Frame:
        previous, ticks = self._previous, picture.best_effort_timestamp
        expected = previous.time + previous.duration if previous else self._lead
        time = expected if ticks is None or not previous else ticks * self._tick - self._origin
        if previous and self._spliced:
            # Its packets are on one timeline already, which must not depend on what was decoded.
            time = max(time, previous.time)
        elif previous and time < previous.time:
            # Recordings joined end to end each restart the clock.
            self._origin += time - expected
            time = expected
        if picture.is_corrupt:
            raise DamagedVideoError(f"the video is damaged near {time:.1f} s")
        duration = picture.duration * self._tick if picture.duration > 0 else self._nominal_duration
        self._previous = Frame(picture, time, duration, self._pixel_aspect)
        return self._previous


def _lead(container: InputContainer, stream: av.VideoStream, first: av.VideoFrame) -> float:
    """The seconds that a player runs before it has this picture to show."""
    if first.best_effort_timestamp is None or container.start_time is None:
        return 0
    shown = float(first.best_effort_timestamp * (stream.time_base or 1))
    # What comes before zero only prepares a decoder.
    start = max(0, container.start_time / av.time_base)
    if container.format.name in BROADCAST:
        own = programme(container, stream)
        starts = [float(s.start_time * (s.time_base or 1)) for s in own if s.start_time is not None]
        start = min(starts, default=shown)
    usual = _PRIMING_SECONDS
    if container.format.name in _TIMED_AS_STORED:
        usual += stream.codec_context.reorder_depth / float(stream.guessed_rate or 25)
    return round(shown - start, 6) if shown - start > usual else 0
