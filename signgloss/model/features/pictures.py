"""The front end that scales the signer's region to a small square and gives it to a 2D network."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from signgloss.model.engine.sessions import Sessions
from signgloss.model.features import Features, stop_if
from signgloss.model.features.cascade import EVERY_FRAME, Cascade
from signgloss.model.meter import Meter
from signgloss.model.search.beam import Floats
from signgloss.options import Options, StreamOptions
from signgloss.video import Frame, InputSpec, Pixels
from signgloss.video.exposure import brightened
from signgloss.video.signer.finder import Finder, Shot
from signgloss.video.signer.framing import Framing

# In grey levels. A picture with no pixel further from the last one encoded shares its features.
_UNCHANGED = 3


class Pictures:
    def __init__(
        self, sessions: Sessions, spec: InputSpec, cascade: Cascade | None, framing: Framing | None
    ) -> None:
        self._sessions, self._spec, self._cascade = sessions, spec, cascade or EVERY_FRAME
        self._framing = framing

    def features(
        self,
        frames: Iterable[Frame],
        options: Options,
        meter: Meter,
        cancel: threading.Event | None = None,
    ) -> Features:
        cascade = self._cascade if options.cascade else EVERY_FRAME
        finder = Finder(self._spec, self._framing if options.find_signer else None, options.crop)
        return _PictureFeatures(
            _watched(frames, meter), finder, options, self._sessions, cascade, meter, cancel
        )


def _watched(frames: Iterable[Frame], meter: Meter) -> Iterator[Frame]:
    for frame in frames:
        meter.watch(frame, None)
        yield frame
        meter.lap("scale")


@dataclass
class _Encoding:
    """Of a picture, and of those after it in which nothing has changed."""

    features: Floats | None = None


def as_encoded(pictures: Iterable[Pixels], least_white: int) -> Iterator[Pixels]:
    """The picture whose features each one is given by default, if every frame is asked for."""
    lit = (brightened(picture, least_white) for picture in pictures)
    return accumulate(lit, lambda last, new: new if _differs(new, last, _UNCHANGED) else last)


def _differs(one: Pixels, other: Pixels, by: int) -> bool:
    # A few rows nearly always settle it.
    parts = ((one[::step], other[::step]) for step in (16, 1))
    return any((np.maximum(a, b) - np.minimum(a, b)).max() > by for a, b in parts)


class _PictureFeatures(Features):
    """The cascade's first frames are encoded as they come. The others wait until it asks."""

    def __init__(
        self,
        frames: Iterable[Frame],
        finder: Finder,
        options: Options,
        sessions: Sessions,
        cascade: Cascade,
        meter: Meter,
        cancel: threading.Event | None,
    ) -> None:
        super().__init__(sessions, cascade, meter)
        self._spec, self._cancel, self.views = finder.spec, cancel, finder.views
        live = isinstance(options, StreamOptions)
        self._shots = (
            finder.follow_live(frames) if live else finder.follow(frames, self._anticipate)
        )
        # A CPU encodes a stream's frames as they come, so that an update waits only for its last.
        self._chunk_frames = 1 if live and sessions.device == "cpu" else sessions.chunk_frames
        self._unchanged = _UNCHANGED if options.cascade else 0
        self._anticipated: dict[int, Shot] = {}
        self._waiting: dict[int, Shot | Pixels] = {}
        self._chunk: list[tuple[_Encoding, Pixels]] = []
        self._running: deque[tuple[Sequence[_Encoding], Future[Floats]]] = deque()
        self._encodings: dict[int, _Encoding] = {}
        self._last: tuple[_Encoding, Pixels] | None = None
        self._forgotten = 0

    def _anticipate(self, shot: Shot) -> None:
        """Encode it while the signer is still being looked for. It may come in another region."""
        self._anticipated[shot.number] = shot
        self._take(shot)

    def __iter__(self) -> Iterator[int]:
        for shot in self._shots:
            if (number := shot.number) < self._forgotten:
                continue
            if self._anticipated.pop(number, None) is not shot:
                self._take(shot)
            if number < self.frames:  # A stream's region has changed, and its last frames with it.
                del self.evidence.distances[number:]
            else:
                self.frames = number + 1
                yield self.frames

    def of(self, frames: list[int]) -> Floats:
        self.meter.lap("sequence")
        self._start([number for number in frames if number in self._waiting])
        self._submit(leave_running=0)
        return np.array([self._encodings[number].features for number in frames])

    def forget(self, before: int) -> None:
        for number in range(self._forgotten, before):
            self._waiting.pop(number, None)
            self._encodings.pop(number, None)
        self._forgotten = before

    def _take(self, shot: Shot) -> None:
        # It may never be asked for, so it waits unscaled unless that takes more room.
        small = shot.frame.bytes <= self._spec.size**2 * self._spec.channels
        self._waiting[shot.number] = shot if small else self._picture(shot).copy()
        if shot.number % self.cascade.strides[0] == 0:
            self._start([shot.number])

    def _picture(self, shot: Shot) -> Pixels:
        picture = brightened(self._spec.centre(shot.picture()), self.sessions.card.least_white)
        self.meter.lap("scale")
        return picture

    def _start(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            waiting = self._waiting.pop(number)
            picture = self._picture(waiting) if isinstance(waiting, Shot) else waiting
            if not self._last or _differs(picture, self._last[1], self._unchanged):
                self._last = _Encoding(), picture
                self._chunk.append(self._last)
            self._encodings[number] = self._last[0]
            if len(self._chunk) == self._chunk_frames:
                # A short queue keeps every worker busy, and lets other videos take their turn.
                self._submit(leave_running=3 * self.sessions.workers)

    def _submit(self, leave_running: int) -> None:
        stop_if(self._cancel)
        if self._chunk:
            (encodings, pictures), self._chunk = zip(*self._chunk, strict=True), []
            self.meter.encoded += len(pictures)
            self._running.append((encodings, self.sessions.encode(np.stack(pictures))))
        while len(self._running) > leave_running:
            waiting, running = self._running.popleft()
            for encoding, features in zip(waiting, running.result(), strict=True):
                encoding.features = features
        self.meter.lap("encode")
