"""What a video shows, besides its glosses, of how far they can be trusted."""

import math
from array import array
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from signgloss.model.folder import Card
from signgloss.model.search.beam import BLANK, Floats
from signgloss.model.search.timing import STRIDE, Span, Spike

# The second opinion is the same features this many times slower, where a hurried sign shows.
_SLOWER = 1.3
# The two readings may place a gloss this many steps apart and still agree.
_REACH = 2


class Signals(NamedTuple):
    """About one gloss. More of either is worse."""

    dissent: float
    """The chance that this reading or a second gives to something else there."""
    unexplained: float
    """The movement between it and a neighbour, in glosses. One is usual; two means a missed one."""


class Evidence:
    def __init__(self, card: Card) -> None:
        self._card = card
        self.distances = array("f")
        """Each frame's distance from the training frames, if the model can tell."""
        self._moving = bytearray()
        self._dissent = array("f")

    def add(
        self,
        window: range,
        features: Floats,
        log_probs: Floats,
        sequence_model: Callable[[Floats], Floats] | None,
    ) -> None:
        """Of two windows that overlap, each speaks for the half in which it has more context."""
        first = window.start // STRIDE
        step = (first + len(self._dissent)) // 2
        self._moving[STRIDE * step :] = self._movement(features)[
            STRIDE * (step - first) :
        ].tobytes()
        dissent = np.zeros(len(log_probs), np.float32)
        if sequence_model:
            slowed = features[(np.arange(int(_SLOWER * len(features))) / _SLOWER).astype(int)]
            dissent = _dissent(log_probs, sequence_model(slowed))
        self._dissent[step:] = array("f", dissent[step - first :].tobytes())

    def _movement(self, features: Floats) -> NDArray[np.bool_]:
        """Over a step around each frame, since the cascade may encode no more of them."""
        at = np.arange(len(features))
        before, after = (features[(at + by).clip(0, at[-1])] for by in (-STRIDE // 2, STRIDE // 2))
        change, size = (np.square(each).sum(axis=1) for each in (after - before, after + before))
        moving: NDArray[np.bool_] = change > (0.75 * self._card.stillness) ** 2 * size
        return moving

    def signals(
        self, spikes: Sequence[Spike], spans: Sequence[Span], whole: range
    ) -> list[Signals]:
        """For consecutive glosses, which are all that was read in the frames `whole`."""
        middles = [STRIDE * (spike.start + spike.end) // 2 for spike in spikes]
        ends = [whole.start, *middles, whole.stop]
        gaps = [
            self.unexplained(*pair, edge=at in (0, len(spikes)))
            for at, pair in enumerate(pairwise(ends))
        ]
        return [
            Signals(self._dissent_in(span), max(around))
            for span, around in zip(spans, pairwise(gaps), strict=True)
        ]

    def unexplained(self, start: int, end: int, *, edge: bool) -> float:
        """Between two glosses lies half of each. At an edge, one of those halves is missing."""
        moved, gloss = self._moving.count(1, start, end), self._card.gloss_frames
        if not edge and end - start - moved > 2 * gloss:
            return moved / gloss / 2 + 0.5  # A pause, which the hands go into and come out of.
        return moved / gloss + 0.5 * edge

    def movement(self, start: float, end: float) -> range:
        """From the first frame there that moves to the last."""
        first, last = (
            find(1, math.ceil(start), int(end)) for find in (self._moving.find, self._moving.rfind)
        )
        return range(first, last + 1) if first >= 0 else range(0)

    def account_for(self, frames: range) -> None:
        """Their movement has been reported, and casts no more doubt on the glosses beside it."""
        self._moving[frames.start : frames.stop] = bytes(len(frames))

    def novelty(self, spans: Sequence[Span]) -> float:
        """The median distance from the training frames, over the glosses' frames if there are any.

        A title card, an empty room or a black gap beside the signing says nothing about the signs.
        """
        signing = [d for start, end in spans for d in self.distances[int(start) : math.ceil(end)]]
        return float(np.median(signing or self.distances))

    def _dissent_in(self, span: Span) -> float:
        return max(self._dissent[int(span[0]) // STRIDE : math.ceil(span[1] / STRIDE)], default=0)


def _dissent(log_probs: Floats, slower: Floats) -> Floats:
    """At each step, how far the two readings are from the likeliest path nearby.

    Either may give a gloss that the path lacks, and the slower may lack one that it has.
    """
    own, other = np.exp(log_probs[:, BLANK + 1 :]), np.zeros_like(log_probs[:, BLANK + 1 :])
    steps = (np.arange(len(slower)) / _SLOWER).round().astype(int).clip(max=len(own) - 1)
    np.maximum.at(other, steps, np.exp(slower[:, BLANK + 1 :]))
    path = (log_probs.argmax(axis=1)[:, None] == np.arange(BLANK + 1, log_probs.shape[1])).astype(
        np.float32
    )
    added, lacking = np.maximum(own, other) * (1 - _nearby(path)), path * (1 - _nearby(other))
    return np.asarray(np.max([added, lacking], (0, 2), initial=0))


def _nearby(probs: Floats) -> Floats:
    padded = np.pad(probs, ((_REACH, _REACH), (0, 0)))
    shifted = [padded[at : at + len(probs)] for at in range(2 * _REACH + 1)]
    return np.asarray(np.stack(shifted).max(axis=0), np.float32)
