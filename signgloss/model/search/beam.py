"""CTC prefix beam search (Hannun et al., 2014), with ctcdecode's option names and pruning."""

import heapq
import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from signgloss.model.search.language_model import Fusion

BLANK = 0
Floats = NDArray[np.float32]
Labels = tuple[int, ...]


class Hypothesis(NamedTuple):
    labels: Labels
    score: float
    """Natural log of the summed probability of the paths the beam kept, plus any fusion."""


# The probabilities of a prefix's paths that end in a blank, and that end in its last label.
_Beam = dict[Labels, tuple[float, float]]


class Merging(NamedTuple):
    """Equal neighbours are one gloss, even with blanks between them."""

    after: int = BLANK
    """The label that came just before these steps."""


def beam_search(
    log_probs: Floats,
    beam_width: int = 10,
    cutoff_top_n: int = 40,
    fusion: Fusion | None = None,
    merging: Merging | None = None,
) -> list[Hypothesis]:
    """Distinct label sequences for (steps, classes), best first. Class 0 is the blank."""
    kept = min(cutoff_top_n, log_probs.shape[1])
    classes = np.argpartition(-log_probs, kept - 1, axis=1)[:, :kept]
    probs = np.exp(np.take_along_axis(log_probs, classes, axis=1), dtype=np.float64)
    order = np.argsort(-probs, axis=1)
    steps = zip(
        np.take_along_axis(classes, order, axis=1).tolist(),
        np.take_along_axis(probs, order, axis=1).tolist(),
        strict=True,
    )
    # Plain products are faster than log sums; dividing by the best each step averts underflow.
    beam: _Beam = {(): (1.0, 0.0)}
    log_scale = 0.0
    factor = None
    if fusion:
        factor = lru_cache(2**15)(lambda *grown: math.exp(fusion.of_gloss(*grown)))
    largest_factor = math.exp(fusion.beta) if fusion else 1.0
    for step_classes, step_probs in steps:
        likeliest = dict(zip(step_classes, step_probs, strict=True))
        grown = _grow(beam, likeliest, beam_width, factor, largest_factor, merging)
        ranked = sorted(grown.items(), key=lambda entry: -sum(entry[1]))[:beam_width]
        best = sum(ranked[0][1])
        log_scale += math.log(best)
        beam = {prefix: (b / best, n / best) for prefix, (b, n) in ranked if (b + n) / best}
    found = [
        Hypothesis(labels, log_scale + math.log(b + n) + (fusion.of_end(labels) if fusion else 0))
        for labels, (b, n) in beam.items()
    ]
    return sorted(found, key=lambda hypothesis: -hypothesis.score)


def _grow(
    beam: _Beam,
    probs: dict[int, float],
    beam_width: int,
    factor: Callable[[Labels, int], float] | None,
    largest_factor: float,
    merging: Merging | None,
) -> _Beam:
    """One step on. `beam` and `probs` are both ordered best first."""
    blank, before = probs.pop(BLANK, 0.0), merging.after if merging else BLANK
    grown: _Beam = {}
    for prefix, (in_blank, in_label) in beam.items():
        reaching = in_blank + in_label if merging else in_label
        if prefix and (parent := beam.get(prefix[:-1])):
            # A repeated label is a new gloss only after a blank.
            entering = parent[0] if prefix[-2:-1] == prefix[-1:] else sum(parent)
            reaching += entering * factor(prefix[:-1], prefix[-1]) if factor else entering
        repeat = probs.get(prefix[-1] if prefix else before, 0.0)
        grown[prefix] = ((in_blank + in_label) * blank, reaching * repeat)

    # A new prefix has one parent, so one that cannot beat the beam's worst is never built.
    totals = sorted([*map(sum, grown.values()), *[0.0] * (beam_width - len(grown))])
    for prefix, (in_blank, in_label) in beam.items():
        total, last = in_blank + in_label, prefix[-1] if prefix else before
        again = 0.0 if merging else in_blank
        for label, prob in probs.items():
            if total * prob * largest_factor <= totals[0]:
                break
            extended = (*prefix, label)
            reached = prob * (again if label == last else total)
            if factor:
                reached *= factor(prefix, label)
            if reached > totals[0] and extended not in beam:
                heapq.heapreplace(totals, reached)
                grown[extended] = (0.0, reached)
    return grown
