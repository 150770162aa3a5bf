"""Recognising from a few frames first, and encoding the others only where that leaves doubt."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from signgloss.model.search.beam import BLANK, Floats
from signgloss.model.search.timing import STRIDE

Flags = NDArray[np.bool_]
Look = Callable[[list[int]], Floats]
"""The features of the frames with these numbers. Each frame is encoded once at most."""


class Cascade(BaseModel):
    model_config = ConfigDict(frozen=True)

    strides: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    """Each pass looks at one frame in this many."""
    confidence: float = Field(0, description="What a step needs for it to be accepted.")
    frames_encoded: float = Field(1, description="The share of dev's frames that were.")

    def read(
        self, frames: range, look: Look, sequence_model: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats]:
        """The features that were used for these frames, and their log-probabilities."""
        numbers = np.array(frames)
        seen, wanted = np.zeros(len(frames), bool), np.ones(len(frames), bool)
        log_probs = None
        for stride in self.strides:
            more = wanted & ~seen & (numbers % stride == 0)
            if log_probs is None:
                more[0] |= not more.any()
            if more.any():
                seen |= more
                features = look(numbers[seen].tolist())[_nearest(seen)]
                before, log_probs = log_probs, sequence_model(features)
                if seen.all():
                    break
                doubtful = _widened(self._doubtful(log_probs, before))
                wanted = np.repeat(doubtful, STRIDE)[: len(frames)]
        assert log_probs is not None
        return features, log_probs

    def _doubtful(self, log_probs: Floats, before: Floats | None) -> Flags:
        """A step is accepted if it is (confident AND clear of the runner-up) OR as last time."""
        probs, slack = np.exp(log_probs), 1 - self.confidence
        probs[:, BLANK] = 0
        # Whether a gloss falls on this step or the next is no doubt about the gloss.
        nearby = _around(1 - _around(1 - probs, 1).prod(axis=0), 0).max(axis=0)
        unsure = ((probs > slack / 2) & (nearby > slack) & (nearby < self.confidence)).any(axis=1)
        doubtful: Flags = unsure | ((probs > slack).sum(axis=1) > 1)
        if before is not None:
            doubtful &= _widened(log_probs.argmax(axis=1) != before.argmax(axis=1))
        return doubtful


EVERY_FRAME = Cascade(strides=(1,))


def _nearest(seen: Flags) -> NDArray[np.intp]:
    """For each frame, which of the seen ones stands in for it."""
    places = np.flatnonzero(seen)
    return np.searchsorted((places[:-1] + places[1:]) / 2, np.arange(len(seen)))


def _around(probs: Floats, outside: float) -> Floats:
    """(3, steps, classes): each step's earlier neighbour, itself and its later one."""
    padded = np.pad(probs, ((1, 1), (0, 0)), constant_values=outside)
    return np.stack([padded[:-2], probs, padded[2:]])


def _widened(steps: Flags) -> Flags:
    return np.convolve(steps, np.ones(3))[1:-1] > 0
