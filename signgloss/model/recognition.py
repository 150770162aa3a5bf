"""The one path from a video's features to its glosses, for recordings, streams and export."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from signgloss.model.features import Features
from signgloss.model.search.beam import Floats
from signgloss.model.search.ranking import Stretch


def recognize[T: Transcript](features: Features, transcript: T) -> Iterator[T]:
    """The transcript as it stands after each window. It never holds more of the video than that."""
    for window in transcript.windows(features):
        log_probs = features.log_probs(window.frames)
        for stretch in transcript.stretches(log_probs, window):
            transcript.extend(stretch)
        features.meter.lap("search")
        yield transcript


class Window(NamedTuple):
    """Frames that the sequence model reads together."""

    frames: range
    last: bool


class Transcript(Protocol):
    """What has been recognised of a video. A `Recording` can wait for context; `Live` cannot."""

    def windows(self, features: Features) -> Iterator[Window]:
        """Take frames in, and give each window once they have come."""

    def stretches(self, log_probs: Floats, window: Window) -> Iterator[Stretch]:
        """The steps to search now. Windows overlap, and no gloss may be counted twice."""

    def extend(self, stretch: Stretch) -> None:
        """Search the steps, and take in what they say."""
