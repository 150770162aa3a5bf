"""One recognition in progress. Every interface drives this object."""

import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future

import numpy as np

from signgloss.model.decoder import Floats
from signgloss.model.folder import ModelFolder
from signgloss.model.options import Options
from signgloss.model.ranking import Ranking
from signgloss.model.result import Result
from signgloss.model.sessions import Sessions
from signgloss.model.video import Frame, Pixels, Sampler
from signgloss.model.windows import Windows


class Recognition:
    """Fed timestamped frames, it holds a few chunks of pictures and one window of features.

    Once `cancel` is set, from any thread, the next frame or chunk raises `CancelledError`.
    """

    def __init__(
        self,
        folder: ModelFolder,
        sessions: Sessions,
        options: Options,
        cancel: threading.Event | None = None,
    ) -> None:
        self._folder, self._sessions, self._cancel = folder, sessions, cancel
        self._sampler = Sampler(folder.card.input, options)
        self._windows = Windows(sessions.log_probs, folder.card.sentence_frames)
        self._ranking = Ranking(folder, options)
        self._chunk: list[Pixels] = []
        self._encoding: deque[Future[Floats]] = deque()
        self._frames = 0

    def feed(self, frame: Frame) -> None:
        self._stop_if_cancelled()
        self._add(self._sampler.feed(frame))

    def finish(self) -> Result:
        self._add(self._sampler.finish())
        self._submit(leave_running=0)
        for piece in self._windows.finish():
            self._ranking.extend(piece)
        candidates = self._ranking.candidates(self._frames, self._sampler.duration)
        return Result(
            model=self._folder.id,
            duration=round(self._sampler.duration, 3),
            region=self._sampler.region,
            uncertain=candidates[0].confidence < 0.5,
            candidates=candidates,
        )

    def _add(self, pictures: Iterable[Pixels]) -> None:
        for picture in pictures:
            self._frames += 1
            self._chunk.append(self._folder.card.input.centre(picture))
            if len(self._chunk) == self._sessions.chunk_frames:
                # A short queue keeps every worker busy while the next frames are decoded.
                self._submit(leave_running=3 * self._sessions.workers)

    def _submit(self, leave_running: int) -> None:
        self._stop_if_cancelled()
        if self._chunk:
            self._encoding.append(self._sessions.encode(np.stack(self._chunk)))
            self._chunk = []
        while len(self._encoding) > leave_running:
            for piece in self._windows.feed(self._encoding.popleft().result()):
                self._ranking.extend(piece)

    def _stop_if_cancelled(self) -> None:
        if self._cancel and self._cancel.is_set():
            raise CancelledError
