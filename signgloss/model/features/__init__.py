"""Front ends, which turn frames into features. Every later step is the same for all of them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Protocol

from signgloss.model.engine.sessions import Sessions
from signgloss.model.features.cascade import Cascade
from signgloss.model.features.evidence import Evidence
from signgloss.model.features.stillness import read_briefly
from signgloss.model.meter import Meter
from signgloss.model.search.beam import Floats
from signgloss.options import Options
from signgloss.video import Frame
from signgloss.video.signer.finder import View


class Features(ABC):
    """One video's frame features, made as they are needed and kept for a window."""

    def __init__(self, sessions: Sessions, cascade: Cascade, meter: Meter) -> None:
        self.sessions, self.cascade, self.meter = sessions, cascade, meter
        self.views: list[View] = []
        """The parts of the picture that have been looked at, in order."""
        self.frames = 0
        """How many have come so far."""
        self.evidence = Evidence(sessions.card)

    @abstractmethod
    def __iter__(self) -> Iterator[int]:
        """Take the video's frames in, and give their count after each."""

    @abstractmethod
    def of(self, frames: list[int]) -> Floats:
        """(frames, D)"""

    @abstractmethod
    def forget(self, before: int) -> None:
        """Earlier frames will not be asked for again."""

    def log_probs(self, window: range) -> Floats:
        """What the sequence model makes of these frames: (steps, classes)."""
        card, evidence = self.sessions.card, self.evidence
        read = partial(read_briefly, self.sessions.log_probs, card)
        features, log_probs = self.cascade.read(window, self.of, read)
        evidence.add(window, features, log_probs, read if card.doubt else None)
        if len(new := features[max(0, len(evidence.distances) - window.start) :]):
            evidence.distances.extend(self.sessions.distances(new))
        self.meter.lap("sequence")
        return log_probs


class FrontEnd(Protocol):
    """What differs between kinds of model. Threads share one."""

    def features(
        self,
        frames: Iterable[Frame],
        options: Options,
        meter: Meter,
        cancel: threading.Event | None = None,
    ) -> Features:
        """`frames` come at the model's rate."""


def stop_if(cancel: threading.Event | None) -> None:
    if cancel and cancel.is_set():
        raise CancelledError
