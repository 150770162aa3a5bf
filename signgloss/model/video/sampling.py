"""Resampling by timestamp to the model's frame rate."""

import math
from collections.abc import Iterator

from signgloss.model.errors import EmptyVideoError
from signgloss.model.options import Box, Excerpt
from signgloss.model.video.frame import Frame, InputSpec, Pixels
from signgloss.model.video.limits import USUAL_LIMITS, Limits
from signgloss.model.video.shaping import Shaper

# Each slot takes the frame on show just before its middle. No common rate changes frame there,
# so rounded or jittery timestamps pick the same frames as exact ones.
_PHASE = 0.45


class Sampler:
    """Fed frames in order, it gives one picture per 1/fps. Frames it skips are never scaled."""

    def __init__(self, spec: InputSpec, excerpt: Excerpt, limits: Limits = USUAL_LIMITS) -> None:
        self._limits = limits
        self.spec = spec
        self._from, self._to = excerpt.start, excerpt.end or math.inf
        self.start = excerpt.start
        """A player's time of picture 0. No slot comes before the video's first frame."""
        self.end = excerpt.start
        """A player's time up to which the video has been seen."""
        self._shaper = Shaper(spec, excerpt.crop)
        self._on_show: Frame | None = None
        self._shaped: tuple[Frame, Pixels] | None = None
        self.pictures = 0

    @property
    def duration(self) -> float:
        """Of the excerpt so far, with any time before the first frame."""
        return self.end - self._from

    @property
    def region(self) -> Box:
        return self._shaper.region

    def feed(self, frame: Frame) -> Iterator[Pixels]:
        return map(self.shape, self.due(frame))

    def finish(self) -> Iterator[Pixels]:
        return map(self.shape, self.due(None))

    def shape(self, frame: Frame) -> Pixels:
        if self._shaped is None or self._shaped[0] is not frame:
            self._shaped = frame, self._shaper.shape(frame)
        return self._shaped[1]

    def due(self, frame: Frame | None) -> Iterator[Frame]:
        """The frames, not yet scaled, of the slots before this one. None ends the video."""
        last, self._on_show = self._on_show, frame
        if frame:
            if last:
                yield from self._show(last, until=frame.time)
            else:
                self.start = max(self.start, frame.time)
            return
        if last is None:
            raise EmptyVideoError("the video has no frames")
        yield from self._show(last, until=last.time + last.duration)
        if self.start >= self._to:
            raise EmptyVideoError(
                f"the picture begins at {self.start:g} s, which is not before end ({self._to:g} s)"
            )
        if self.end <= self.start:
            raise EmptyVideoError(f"the video ends before start ({self.start:g} s)")
        if not self.pictures:
            self.pictures = 1
            yield last

    def needs(self, since: float, until: float) -> bool:
        """Whether a frame on show between these times, counted from `start`, fills a slot."""
        return self._slots_before(until) > self._slots_before(since)

    def _slots_before(self, seconds: float) -> int:
        return max(0, math.ceil(seconds * self.spec.fps - _PHASE))

    def _show(self, frame: Frame, until: float) -> list[Frame]:
        self.end = min(until, self._to)
        self._limits.check_length(self.end - self.start)
        due = max(0, self._slots_before(self.end - self.start) - self.pictures)
        self.pictures += due
        return [frame] * due
