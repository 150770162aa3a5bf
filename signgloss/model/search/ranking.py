"""From stretches of log-probabilities to the likeliest readings of a whole video."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from signgloss.model.search.beam import BLANK, Floats, Hypothesis, Labels, Merging, beam_search
from signgloss.model.search.language_model import Fusion
from signgloss.model.search.timing import Spike, force_align
from signgloss.options import Options

# A heavy language model defeats the search's pruning, and then every class tried is looked up.
_MOST_FUSED_CLASSES = 100
# Past this many, a result with hundreds of candidates for each would run to a gigabyte.
_SEGMENTS_IN_FULL = 20
_RIVALS = 10
"""How many of the beam's sentences vote on each gloss."""


class Stretch(NamedTuple):
    """Steps that are searched together."""

    log_probs: Floats
    start: int = 0
    """Steps into the video."""
    ends_sentence: bool = True
    before: Labels = ()
    """What has been recognised of its sentence, for the language model and for merging."""


class Reading(NamedTuple):
    score: float
    """Natural log of its probability."""
    labels: Labels
    spikes: tuple[Spike, ...]


NOTHING = Reading(0.0, (), ())
type Search = Callable[[Stretch], Sequence[Reading]]


def search(
    stretch: Stretch,
    options: Options,
    fusion: Fusion | None,
    allowed: Collection[int] = (),
    merges_repeats: bool = False,
) -> list[Reading]:
    """The stretch's likeliest readings, best first, of the `allowed` labels if any are given."""
    fusion = fusion and replace(fusion, before=stretch.before, ends=stretch.ends_sentence)
    log_probs, top_k, cutoff = stretch.log_probs, options.top_k, options.cutoff_top_n
    if allowed:
        # Their probability is not shared out, so signing that fits none of the rest stays unlikely.
        barred = ~np.isin(np.arange(log_probs.shape[1]), [BLANK, *allowed])
        log_probs = np.where(barred, -np.inf, log_probs)
    cutoff = min(cutoff, _MOST_FUSED_CLASSES) if fusion else cutoff
    merging = Merging(*stretch.before[-1:]) if merges_repeats else None
    found = beam_search(log_probs, max(options.beam_width, top_k), cutoff, fusion, merging)
    if fusion and (log_probs.argmax(axis=1) == BLANK).all():
        # A model of sentences would have silence say something, so it ranks only the others.
        silence = Hypothesis((), float(log_probs[:, BLANK].sum(dtype=float)))
        signed = _as_probabilities([each for each in found if each.labels], fusion)
        found = sorted([silence, *signed], key=lambda each: -each.score)
    elif fusion:
        found = _as_probabilities(found, fusion)
    return _with_spikes(log_probs, found[: max(top_k, _RIVALS)], stretch.start, merging)[:top_k]


def _as_probabilities(fused: Sequence[Hypothesis], fusion: Fusion) -> list[Hypothesis]:
    """The language model moves probability among the beam's sentences, and adds none."""
    if not fused:
        return []
    seen = np.logaddexp.reduce([score - fusion.of_sentence(labels) for labels, score in fused])
    shift = float(seen - np.logaddexp.reduce([score for _, score in fused]))
    return [Hypothesis(labels, score + shift) for labels, score in fused]


def _with_spikes(
    log_probs: Floats, rivals: Sequence[Hypothesis], offset: int, merging: Merging | None
) -> list[Reading]:
    """A gloss is no surer than the share of the sentences that have it at about that time."""
    aligned = [force_align(log_probs, labels, merging) for labels, _ in rivals]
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


class Ranking:
    """The likeliest readings of a whole video, from those of its stretches."""

    def __init__(self, search: Search, top_k: int) -> None:
        self._search, self._top_k = search, top_k
        self._sentence_start = 0
        self.best = [NOTHING]
        self.segments: list[Sequence[Reading]] = []
        """Of each stretch that has signing."""

    def extend(self, stretch: Stretch) -> None:
        before = self.best[0].labels[self._sentence_start :]
        top_k = most_readings(self._top_k, len(self.segments))
        endings = self._search(stretch._replace(before=before))[:top_k]
        if endings[0].labels:
            self.segments.append(endings)
        self.best = best_joins(self.best, endings, top_k)
        if stretch.ends_sentence:
            self._sentence_start = len(self.best[0].labels)


def most_readings(top_k: int, segments: int) -> int:
    return top_k if segments < _SEGMENTS_IN_FULL else min(top_k, _RIVALS)


def best_joins(starts: Sequence[Reading], ends: Sequence[Reading], top_k: int) -> list[Reading]:
    """Stretches are independent, so scores add. Two joins can spell the same glosses."""
    joins = [(-a.score - b.score, a, b) for a, b in product(starts, ends)]
    heapq.heapify(joins)
    distinct: dict[Labels, Reading] = {}
    while joins and len(distinct) < top_k:
        cost, start, end = heapq.heappop(joins)
        labels = start.labels + end.labels
        distinct.setdefault(labels, Reading(-cost, labels, start.spikes + end.spikes))
    return list(distinct.values())
