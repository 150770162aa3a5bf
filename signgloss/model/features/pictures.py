"""The front end that scales the signer's region to a small square and gives it to a 2D network."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future

import numpy as np

from signgloss.model.engine.sessions import Sessions
from signgloss.model.features import Features, stop_if
from signgloss.model.features.cascade import EVERY_FRAME, Cascade
from signgloss.model.meter import Meter
from signgloss.model.search.beam import Floats
from signgloss.options import Options, StreamOptions
from signgloss.video import Frame, InputSpec, Pixels
from signgloss.video.finder import Finder, Shot
from signgloss.video.framing import Framing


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
        follow = finder.follow_live if isinstance(options, StreamOptions) else finder.follow
        shots = follow(_watched(frames, meter))
        features = _PictureFeatures(shots, self._spec, self._sessions, cascade, meter, cancel)
        features.views = finder.views
        return features


def _watched(frames: Iterable[Frame], meter: Meter) -> Iterator[Frame]:
    for frame in frames:
        meter.watch(frame, None)
        yield frame
        meter.lap("scale")


class _PictureFeatures(Features):
    """The cascade's first frames are encoded as they come. The others wait until it asks."""

    def __init__(
        self,
        shots: Iterable[Shot],
        spec: InputSpec,
        sessions: Sessions,
        cascade: Cascade,
        meter: Meter,
        cancel: threading.Event | None,
    ) -> None:
        super().__init__(sessions, cascade, meter)
        self._source, self._spec, self._cancel = shots, spec, cancel
        self._waiting: dict[int, Shot | Pixels] = {}
        self._chunk: dict[int, Pixels] = {}
        self._running: deque[tuple[list[int], Future[Floats]]] = deque()
        self._features: dict[int, Floats] = {}
        self._forgotten = 0

    def __iter__(self) -> Iterator[int]:
        picture_bytes = self._spec.size**2 * self._spec.channels
        for shot in self._source:
            if (number := shot.number) < self._forgotten:
                continue
            # It may never be asked for, so it waits unscaled unless that takes more room.
            small = shot.frame.bytes <= picture_bytes
            self._waiting[number] = shot if small else self._picture(shot).copy()
            if number % self.cascade.strides[0] == 0:
                self._start([number])
            if number < self.frames:  # A stream's region has changed, and its last frames with it.
                del self.evidence.distances[number:]
            else:
                self.frames = number + 1
                yield self.frames

    def of(self, frames: list[int]) -> Floats:
        self.meter.lap("sequence")
        self._start([number for number in frames if number in self._waiting])
        self._submit(leave_running=0)
        return np.stack([self._features[number] for number in frames])

    def forget(self, before: int) -> None:
        for number in range(self._forgotten, before):
            self._waiting.pop(number, None)
            self._features.pop(number, None)
        self._forgotten = before

    def _picture(self, shot: Shot) -> Pixels:
        picture = self._spec.centre(shot.picture())
        self.meter.lap("scale")
        return picture

    def _start(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            waiting = self._waiting.pop(number)
            self._chunk[number] = self._picture(waiting) if isinstance(waiting, Shot) else waiting
            if len(self._chunk) == self.sessions.chunk_frames:
                # A short queue keeps every worker busy, and lets other videos take their turn.
                self._submit(leave_running=3 * self.sessions.workers)

    def _submit(self, leave_running: int) -> None:
        stop_if(self._cancel)
        if chunk := self._chunk:
            self._chunk = {}
            self.meter.encoded += len(chunk)
            self._running.append((list(chunk), self.sessions.encode(np.stack([*chunk.values()]))))
        while len(self._running) > leave_running:
            numbers, features = self._running.popleft()
            self._features.update(zip(numbers, features.result(), strict=True))
        self.meter.lap("encode")
