"""When each gloss of a sentence was signed: Viterbi alignment, with spikes widened to segments."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from signgloss.model.search.beam import BLANK, Floats, Merging

STRIDE = 4
"""Frames to one output step: the temporal encoder pools by two, twice."""


Span = tuple[float, float]
"""A start and an end, in frames."""


class Spike(NamedTuple):
    """The steps, from `start` up to `end`, that the best path spends on one label."""

    label: int
    start: int
    end: int
    confidence: float


def steps_in(frames: int) -> int:
    return math.ceil(frames / STRIDE)


def fewest_frames(labels: Sequence[object]) -> int:
    """CTC needs a step for each label, and a blank between equal neighbours."""
    steps = len(labels) + sum(a == b for a, b in pairwise(labels))
    return max(1, (steps - 1) * STRIDE + 1)


def force_align(
    log_probs: Floats, labels: Sequence[int], merging: Merging | None = None
) -> list[Spike]:
    """The likeliest path through (steps, classes) that collapses to `labels`."""
    if not labels:
        return []
    states = np.full(2 * len(labels) + 1, BLANK)
    states[1::2] = labels
    emissions = log_probs[:, states]
    if merging:
        # The gap after a gloss may hold it again. Where either would do, it is the gloss's own.
        again = log_probs[:, [merging.after, *labels]] - 1e-4
        repeated = again > emissions[:, ::2]
        emissions[:, ::2] = np.maximum(emissions[:, ::2], again)
    skip_cost = np.where(states[2:] != states[:-2], 0, -np.inf)
    moves = np.zeros(emissions.shape, np.int8)
    ways_in = np.full((3, len(states)), -np.inf)
    best = np.full(len(states), -np.inf)
    best[:2] = emissions[0, :2]
    for step in range(1, len(emissions)):
        ways_in[0], ways_in[1, 1:], ways_in[2, 2:] = best, best[:-1], best[:-2] + skip_cost
        moves[step] = ways_in.argmax(axis=0)
        best = ways_in.max(axis=0) + emissions[step]
    if best[-2:].max() == -np.inf:
        raise ValueError(f"{len(labels)} labels cannot be aligned to {len(emissions)} steps")

    state = len(states) - 2 + int(best[-2:].argmax())
    path = np.empty(len(emissions), int)
    for step in reversed(range(len(emissions))):
        path[step] = state
        state -= int(moves[step, state])
    edges = np.searchsorted(path, np.arange(1, len(states))).reshape(-1, 2).tolist()
    if merging:
        for at, edge in enumerate(edges, 1):
            edge[1] = max(
                [edge[1], *(np.flatnonzero((path == 2 * at) & repeated[:, at]) + 1).tolist()]
            )
    return [
        Spike(label, start, end, min(1.0, math.exp(log_probs[start:end, label].max())))
        for label, (start, end) in zip(labels, edges, strict=True)
    ]


def widen(spikes: Sequence[Spike], frames: int, gloss_frames: float) -> list[Span]:
    """Each gloss's start and end, in frames.

    CTC marks a sign with a spike much shorter than the sign. Neighbours share the blank between
    them, unless it is so long that it holds a pause; `gloss_frames` is a typical sign's length.
    """

    def claim(share: float) -> float:
        return share if share <= gloss_frames else gloss_frames / 2

    cores = [(spike.start * STRIDE, min(spike.end * STRIDE, frames)) for spike in spikes]
    if not cores:
        return []
    between = [(start - end) / 2 for (_, end), (start, _) in pairwise(cores)]
    shares = pairwise([cores[0][0], *between, frames - cores[-1][1]])
    return [
        (start - claim(before), end + claim(after))
        for (start, end), (before, after) in zip(cores, shares, strict=True)
    ]
