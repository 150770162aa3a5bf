"""A beam search along the tree of phrases, a gloss at a time (Watanabe et al., 2017).

A beam that goes a step at a time fills up with beginnings that never become a phrase. This one
compares beginnings of one length, and gives each its exact CTC probability.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from signgloss.model.search.allowed import Prefix
from signgloss.model.search.beam import BLANK, Floats, Labels, Merging

_Doubles = NDArray[np.float64]
# Running sums are subtracted from each other, which infinities would spoil.
_LEAST = -1e4
_MOST_DEPTHS = 500


class Continuation(NamedTuple):
    origin: int
    """Which of the starts it continues."""
    labels: Labels
    prefix: Prefix
    """Where the labels lead."""


def continuations(
    log_probs: Floats,
    starts: Sequence[Prefix],
    scores: Sequence[float],
    width: int,
    merging: Merging | None,
) -> Iterator[tuple[Continuation, float]]:
    """What these steps may add to prefixes that have `scores`, with its log-probability."""
    steps = np.maximum(log_probs, _LEAST, dtype=float)
    best = steps.max(axis=1, keepdims=True)
    best_after = best.sum() - best.cumsum(axis=0)
    beam = [Continuation(at, (), prefix) for at, prefix in enumerate(starts)]
    # A column for each of the beam, and a row for each number of steps taken, from none.
    blanks = np.append(0, steps[:, BLANK].cumsum())
    in_blank = either = np.tile(blanks[:, None], len(beam))
    while True:
        yield from zip(beam, either[-1].tolist(), strict=True)
        grown = [(at, label) for at, each in enumerate(beam) for label in each.prefix.following]
        if not grown:
            return
        parents, labels = np.array(grown).T
        # A repeated label is a new gloss only after a blank.
        repeats = np.array([each.labels[-1:] or (BLANK,) for each in beam])[parents, 0] == labels
        entering = np.where(repeats, in_blank[:-1, parents], either[:-1, parents])
        promise = (entering + steps[:, labels] + best_after).max(axis=0, initial=-np.inf)
        promise += np.array([scores[each.origin] for each in beam])[parents]
        kept = fittest(promise, np.array([each.prefix.depth for each in beam])[parents], width)
        if not kept:
            return
        own, blank = steps[:, labels[kept]], steps[:, [BLANK]]
        if merging:  # Once a gloss has begun, it goes on through blanks and repeats alike.
            going_on = np.logaddexp(own, blank)
            either = _staying(entering[:, kept] + own - going_on, going_on)
            in_blank = np.vstack([either[:1], either[:-1] + blank])
        else:
            in_label = _staying(entering[:, kept], own)
            in_blank = _staying(in_label[:-1], blank)
            either = np.logaddexp(in_blank, in_label)
        beam = [
            Continuation(parent.origin, (*parent.labels, label), parent.prefix.following[label])
            for parent, label in ((beam[grown[at][0]], grown[at][1]) for at in kept)
        ]


def fittest(scores: _Doubles, depths: NDArray[np.int64], width: int) -> list[int]:
    """The indices of the `width` best, and of the best at each depth in its phrase.

    Getting further into a phrase can cost what the others have yet to pay.
    """
    ranked = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    places, seen = [], Counter[int]()
    for depth in depths[ranked].tolist():
        places.append(seen[depth])
        seen[depth] += 1
    in_turn = ranked[np.argsort(places, kind="stable")][: max(width, min(len(seen), _MOST_DEPTHS))]
    return sorted({*ranked[:width].tolist(), *in_turn.tolist()})


def _staying(entering: _Doubles, emitted: _Doubles) -> _Doubles:
    """Solves `state[t + 1] = logaddexp(state[t], entering[t]) + emitted[t]` for all t at once."""
    total = emitted.cumsum(axis=0)
    state = total + np.logaddexp.accumulate(entering - (total - emitted), axis=0)
    return np.vstack([np.full(state.shape[1], -np.inf), state])
