"""From pieces of log-probabilities to ranked, timed candidates."""

import heapq
import math
from itertools import product
from typing import NamedTuple

from signgloss.model.decoder import Floats, Labels, beam_search
from signgloss.model.folder import ModelFolder
from signgloss.model.options import Options
from signgloss.model.result import Candidate, Gloss
from signgloss.model.timing import Spike, align, widen


class _Reading(NamedTuple):
    score: float
    labels: Labels
    spikes: tuple[Spike, ...]


class Ranking:
    def __init__(self, folder: ModelFolder, options: Options) -> None:
        self._folder, self._options = folder, options
        self._best = [_Reading(0.0, (), ())]
        self._steps = 0

    def extend(self, log_probs: Floats) -> None:
        top_k, offset = self._options.top_k, self._steps
        self._steps += len(log_probs)
        beam_width = max(self._options.beam_width, top_k)
        endings = []
        for labels, score in beam_search(log_probs, beam_width, self._options.cutoff_top_n)[:top_k]:
            spikes = tuple(
                spike._replace(start=spike.start + offset, end=spike.end + offset)
                for spike in align(log_probs, labels)
            )
            endings.append(_Reading(score, labels, spikes))

        # Pieces are independent, so scores add. Two joins can spell the same glosses.
        joins = [(-a.score - b.score, a, b) for a, b in product(self._best, endings)]
        heapq.heapify(joins)
        distinct: dict[Labels, _Reading] = {}
        while joins and len(distinct) < top_k:
            cost, start, end = heapq.heappop(joins)
            labels = start.labels + end.labels
            distinct.setdefault(labels, _Reading(-cost, labels, start.spikes + end.spikes))
        self._best = list(distinct.values())

    def candidates(self, frames: int, duration: float) -> list[Candidate]:
        card, names = self._folder.card, self._folder.glosses

        def seconds(frame: float) -> float:
            return round(self._options.start + min(frame / card.input.fps, duration), 3)

        candidates = []
        for score, labels, spikes in self._best:
            spans = widen(spikes, frames, card.gloss_frames)
            glosses = [
                Gloss(
                    gloss=names[spike.label - 1],
                    start=seconds(start),
                    end=seconds(end),
                    confidence=round(spike.confidence, 4),
                )
                for spike, (start, end) in zip(spikes, spans, strict=True)
            ]
            candidates.append(
                Candidate(
                    text=" ".join(names[label - 1] for label in labels),
                    score=round(score, 4),
                    confidence=round(math.exp(score), 4),
                    glosses=glosses,
                )
            )
        return candidates
