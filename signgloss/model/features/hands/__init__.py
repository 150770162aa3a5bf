"""The front end that reads the landmarks of the signer's hands and upper body."""

import threading
from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np

from signgloss.machine import usable_cores
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features import Features
from signgloss.model.features.cascade import EVERY_FRAME
from signgloss.model.features.hands.layout import Row
from signgloss.model.features.hands.networks import GRAPHS, Networks
from signgloss.model.features.hands.tracker import Tracker
from signgloss.model.folder import ModelFolder
from signgloss.model.meter import Meter
from signgloss.model.search.beam import Floats
from signgloss.options import Options, StreamOptions
from signgloss.video import Frame
from signgloss.video.signer.finder import View


class Hands:
    def __init__(self, sessions: Sessions, folder: ModelFolder) -> None:
        self._sessions = sessions
        self.networks = Networks({name: folder.verified(name) for name in GRAPHS}, sessions.device)

    def features(
        self,
        frames: Iterable[Frame],
        options: Options,
        meter: Meter,
        cancel: threading.Event | None = None,
    ) -> Features:
        # A stream cannot wait for its next frame.
        waits = usable_cores() > 1 and not isinstance(options, StreamOptions)
        pairs = _with_next(frames) if waits else zip(frames, repeat(None))
        return _HandFeatures(pairs, Tracker(self.networks, options.crop), self._sessions, meter)


def _with_next(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Frame | None]]:
    frame = next(frames := iter(frames), None)
    while frame:
        yield frame, (frame := next(frames, None))


class _HandFeatures(Features):
    """The frame encoder is given each frame's landmarks and those of the frame before."""

    def __init__(
        self,
        frames: Iterable[tuple[Frame, Frame | None]],
        tracker: Tracker,
        sessions: Sessions,
        meter: Meter,
    ) -> None:
        super().__init__(sessions, EVERY_FRAME, meter)
        self._source, self._tracker = frames, tracker
        self._waiting: list[tuple[Row, Row]] = []
        self._features = np.empty((0, sessions.width), np.float32)
        self._forgotten = 0

    def __iter__(self) -> Iterator[int]:
        before = None
        for frame, upcoming in self._source:
            row = self._tracker.track(frame, upcoming)
            self._waiting.append((row, row if before is None else before))
            before, self.views = row, [View(0, self._tracker.region)]
            self.meter.watch(frame, row)
            self.frames += 1
            self.meter.encoded += 1
            self.meter.lap("encode")
            yield self.frames

    def of(self, frames: list[int]) -> Floats:
        if self._waiting:
            new, self._waiting = self.sessions.encode(np.array(self._waiting)).result(), []
            self._features = np.concatenate([self._features, new])
        return self._features[np.subtract(frames, self._forgotten)]

    def forget(self, before: int) -> None:
        self._features, self._forgotten = self._features[before - self._forgotten :], before
