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
from signgloss.options import Options
from signgloss.video import Frame, InputSpec, Pixels, Shaper


class Pictures:
    def __init__(self, sessions: Sessions, spec: InputSpec, cascade: Cascade | None) -> None:
        self._sessions, self._spec, self._cascade = sessions, spec, cascade or EVERY_FRAME

    def features(
        self,
        frames: Iterable[Frame],
        options: Options,
        meter: Meter,
        cancel: threading.Event | None = None,
    ) -> Features:
        cascade = self._cascade if options.cascade else EVERY_FRAME
        shaper = Shaper(self._spec, options.crop)
        return _PictureFeatures(frames, shaper, self._sessions, cascade, meter, cancel)


class _PictureFeatures(Features):
    """The cascade's first frames are encoded as they come. The others wait until it asks."""

    def __init__(
        self,
        frames: Iterable[Frame],
        shaper: Shaper,
        sessions: Sessions,
        cascade: Cascade,
        meter: Meter,
        cancel: threading.Event | None,
    ) -> None:
        super().__init__(sessions, cascade, meter)
        self._source, self._shaper, self._cancel = frames, shaper, cancel
        self._waiting: dict[int, Frame | Pixels] = {}
        self._chunk: dict[int, Pixels] = {}
        self._running: deque[tuple[list[int], Future[Floats]]] = deque()
        self._features: dict[int, Floats] = {}
        self._forgotten = 0

    def __iter__(self) -> Iterator[int]:
        picture_bytes = self._shaper.spec.size**2 * self._shaper.spec.channels
        for number, frame in enumerate(self._source):
            self.meter.watch(frame, None)
            # It may never be asked for, so it waits unscaled unless that takes more room.
            small = sum(plane.buffer_size for plane in frame.picture.planes) <= picture_bytes
            self._waiting[number] = frame if small else self._picture(frame).copy()
            if number % self.cascade.strides[0] == 0:
                self._start([number])
            self.frames, self.region = number + 1, self._shaper.region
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

    def _picture(self, frame: Frame) -> Pixels:
        picture = self._shaper.spec.centre(self._shaper.shape(frame))
        self.meter.lap("scale")
        return picture

    def _start(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            waiting = self._waiting.pop(number)
            self._chunk[number] = self._picture(waiting) if isinstance(waiting, Frame) else waiting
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
