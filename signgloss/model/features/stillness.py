"""Stretches in which nothing moves. However long one lasts, it adds no gloss."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from signgloss.model.folder import FROZEN, Card
from signgloss.model.search.beam import BLANK, Floats
from signgloss.model.search.timing import STRIDE

_IMPOSSIBLE, _UNLIKELY = -100, -10


def still_steps(features: Floats, tolerance: float) -> Iterator[range]:
    """Each run of steps whose frames all stay close to the run's first."""
    start, steps = 0, len(features) // STRIDE
    while start < steps:
        anchor, stop = features[STRIDE * start], start
        limit = tolerance**2 * float(anchor @ anchor)
        while stop < steps and _furthest(features[STRIDE * stop :][:STRIDE], anchor) <= limit:
            stop += 1
        if stop > start:
            yield range(start, stop)
        start = max(stop, start + 1)


def _furthest(features: Floats, anchor: Floats) -> float:
    return float(np.square(features - anchor).sum(axis=1).max())


def read_briefly(
    sequence_model: Callable[[Floats], Floats],
    card: Card,
    features: Floats,
) -> Floats:
    """The log-probabilities of frames, with a long stillness shown to the model as a short one.

    A network counts signs partly by time, so it would read a long hold as several.
    """
    shown = np.ones(math.ceil(len(features) / STRIDE), bool)
    brief = math.ceil(card.gloss_frames / 2 / STRIDE)
    # A held sign must still show. A frozen picture, which is all that older cards tell, need not.
    kept = brief if card.stillness > FROZEN else 0
    for run in still_steps(features, card.stillness):
        if len(run) > 3 * brief:
            shown[max(1, run.start + kept) : run.stop] = False
    if shown.all():
        return sequence_model(features)
    log_probs: Floats = sequence_model(features[shown.repeat(STRIDE)[: len(features)]])[
        shown.cumsum() - 1
    ]
    # The steps that were left out go on with whatever came before, or else are blank.
    held = log_probs[~shown]
    others = np.where(np.arange(held.shape[1]) == BLANK, _UNLIKELY, _IMPOSSIBLE)
    log_probs[~shown] = np.where(held == held.max(axis=1, keepdims=True), 0, others)
    return log_probs
