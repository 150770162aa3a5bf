"""From stretches of log-probabilities to the likeliest readings of a whole video."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from signgloss.model.decoder import BLANK, Floats, Hypothesis, Labels, beam_search
from signgloss.model.fusion import Fusion
from signgloss.model.options import Options
from signgloss.model.timing import Spike, align

# A heavy language model defeats the search's pruning, and then every class tried is looked up.
_MOST_FUSED_CLASSES = 100
# Past this many, a result with hundreds of candidates for each would run to a gigabyte.
_SEGMENTS_IN_FULL = 20
_RIVALS = 10
"""How many of the beam's sentences vote on each gloss."""


class Reading(NamedTuple):
    score: float
    """Natural log of its probability."""
    labels: Labels
    spikes: tuple[Spike, ...]


class Ranking:
    def __init__(self, options: Options, fusion: Fusion | None) -> None:
        self._options, self._fusion = options, fusion
        self._steps = 0
        self._sentence_start = 0
        self.best = [Reading(0.0, (), ())]
        """Of the whole video so far."""
        self.segments: list[list[Reading]] = []
        """Of each stretch that has signing."""

    def extend(self, log_probs: Floats, ends_sentence: bool) -> None:
        top_k, before = self._options.top_k, self.best[0].labels[self._sentence_start :]
        if len(self.segments) >= _SEGMENTS_IN_FULL:
            top_k = min(top_k, _RIVALS)
        fusion = self._fusion and replace(self._fusion, before=before, ends=ends_sentence)
        endings = search(log_probs, self._options, fusion, self._steps)[:top_k]
        self._steps += len(log_probs)
        if endings[0].labels:
            self.segments.append(endings)

        # Stretches are independent, so scores add. Two joins can spell the same glosses.
        joins = [(-a.score - b.score, a, b) for a, b in product(self.best, endings)]
        heapq.heapify(joins)
        distinct: dict[Labels, Reading] = {}
        while joins and len(distinct) < top_k:
            cost, start, end = heapq.heappop(joins)
            labels = start.labels + end.labels
            distinct.setdefault(labels, Reading(-cost, labels, start.spikes + end.spikes))
        self.best = list(distinct.values())
        if ends_sentence:
            self._sentence_start = len(self.best[0].labels)


def search(
    log_probs: Floats, options: Options, fusion: Fusion | None, offset: int
) -> list[Reading]:
    """The best readings of a stretch that starts `offset` steps into the video."""
    top_k, cutoff = options.top_k, options.cutoff_top_n
    cutoff = min(cutoff, _MOST_FUSED_CLASSES) if fusion else cutoff
    found = beam_search(log_probs, max(options.beam_width, top_k), cutoff, fusion)
    if fusion and (log_probs.argmax(axis=1) == BLANK).all():
        # A model of sentences would have silence say something, so it ranks only the others.
        silence = Hypothesis((), float(log_probs[:, BLANK].sum(dtype=float)))
        signed = _as_probabilities([each for each in found if each.labels], fusion)
        found = sorted([silence, *signed], key=lambda each: -each.score)
    elif fusion:
        found = _as_probabilities(found, fusion)
    return _with_spikes(log_probs, found[: max(top_k, _RIVALS)], offset)[:top_k]


def _as_probabilities(fused: Sequence[Hypothesis], fusion: Fusion) -> list[Hypothesis]:
    """The language model moves probability among the beam's sentences, and adds none."""
    if not fused:
        return []
    seen = np.logaddexp.reduce([score - fusion.of_sentence(labels) for labels, score in fused])
    shift = float(seen - np.logaddexp.reduce([score for _, score in fused]))
    return [Hypothesis(labels, score + shift) for labels, score in fused]


def _with_spikes(log_probs: Floats, rivals: Sequence[Hypothesis], offset: int) -> list[Reading]:
    """A gloss is no surer than the share of the sentences that have it at about that time."""
    aligned = [align(log_probs, labels) for labels, _ in rivals]
    weights = [math.exp(score - rivals[0].score) for _, score in rivals]
    total = sum(weights)
    support: dict[tuple[int, int], float] = defaultdict(float)
    for spikes, weight in zip(aligned, weights, strict=True):
        for place in {(s.label, step) for s in spikes for step in range(s.start - 1, s.end + 1)}:
            support[place] += weight / total

    def settle(spike: Spike) -> Spike:
        label, start, end, peak = spike
        share = max(support[label, step] for step in range(start, end))
        return Spike(label, start + offset, end + offset, min(peak, share))

    return [
        Reading(min(0.0, score), labels, tuple(map(settle, spikes)))
        for (labels, score), spikes in zip(rivals, aligned, strict=True)
    ]
