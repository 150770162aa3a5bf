"""Resampling by timestamp to the model's frame rate."""

import math
from collections.abc import Iterable, Iterator

from signgloss.errors import EmptyVideoError
from signgloss.options import Excerpt
from signgloss.video.frame import Frame
from signgloss.video.geometry import Orientation
from signgloss.video.limits import Limits

# Each slot takes the frame on show just before its middle. No common rate changes frame there,
# so rounded or jittery timestamps pick the same frames as exact ones.
_PHASE = 0.45


class Sampler:
    """Gives one of a video's frames for each slot of 1/fps seconds."""

    def __init__(self, fps: float, excerpt: Excerpt, limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self.fps = fps
        self._from, self._to = excerpt.start, excerpt.end or math.inf
        self.start = excerpt.start
        """A player's time of the first slot. No slot comes before the video's first frame."""
        self.end = excerpt.start
        """A player's time up to which the video has been seen."""
        self.size: tuple[int, int] | None = None
        """The first picture's width and height, as a player shows it."""
        self.may_be_cut = False
        """Whether it has ended where its file did, and the file cannot show that it is whole."""
        self._slots = 0

    @property
    def duration(self) -> float:
        """Of the excerpt so far, with any time before the first frame."""
        return self.end - self._from

    def sample(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """A frame is given once the next has come, and again for each slot that it fills."""
        last = None
        for frame in frames:
            if last:
                yield from self._show(last, until=frame.time)
            else:
                self.start = max(self.start, frame.time)
                self.size = Orientation.of(frame.picture).display_size(frame)
            last = frame
        if last is None:
            raise EmptyVideoError("the video has no frames")
        self.may_be_cut = last.open_ended and last.time < self._to
        yield from self._show(last, until=last.time + last.duration)
        if self.start >= self._to:
            raise EmptyVideoError(
                f"the picture begins at {self.start:g} s, which is not before end ({self._to:g} s)"
            )
        if self.end <= self.start:
            raise EmptyVideoError(f"the video ends before start ({self.start:g} s)")
        if not self._slots:
            yield last

    def needs(self, since: float, until: float) -> bool:
        """Whether a frame on show between these times, counted from `start`, fills a slot."""
        return self._slots_before(until) > self._slots_before(since)

    def _slots_before(self, seconds: float) -> int:
        return max(0, math.ceil(seconds * self.fps - _PHASE))

    def _show(self, frame: Frame, until: float) -> list[Frame]:
        self.end = min(until, self._to)
        self._limits.check_length(self.end - self.start)
        due = max(0, self._slots_before(self.end - self.start) - self._slots)
        self._slots += due
        return [frame] * due
