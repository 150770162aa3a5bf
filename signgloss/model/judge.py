"""Which glosses and stretches are uncertain. Every mark on a larger part comes from these."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from signgloss.model.features.evidence import Evidence, Signals
from signgloss.model.folder import Card
from signgloss.model.search.confidence import is_doubtful
from signgloss.model.search.timing import STRIDE, Span, Spike


class Judge:
    """Of one video."""

    def __init__(self, card: Card, evidence: Evidence) -> None:
        self._card, self._evidence = card, evidence

    def is_unfamiliar(self, spans: Sequence[Span]) -> bool:
        limit = self._card.most_novelty
        return limit is not None and self._evidence.novelty(spans) > limit

    def is_unlikely(self, score: float, glosses: int, frames: float) -> bool:
        card = self._card
        if card.doubt:
            return -score / max(1, glosses) > card.doubt.surprise
        return is_doubtful(score, card.calibration, max(1, frames / card.sentence_frames))

    def doubted(self, spikes: Sequence[Spike], spans: Sequence[Span], whole: range) -> set[Spike]:
        """Those that a second reading disputes, or that have signing beside them with no gloss."""
        signals = self._evidence.signals(spikes, spans, whole)
        return {spike for spike, own in zip(spikes, signals, strict=True) if self._exceeds(own)}

    def weakest(self, spikes: Sequence[Spike], score: float) -> set[Spike]:
        """The glosses that make a sentence unlikely; none if it is not."""
        frames = STRIDE * (spikes[-1].end - spikes[0].start) if spikes else 0
        if not spikes or not self.is_unlikely(score, len(spikes), frames):
            return set()
        most = max(math.exp(score / len(spikes)), min(spike.confidence for spike in spikes))
        return {spike for spike in spikes if spike.confidence <= most}

    def strays(self, sentences: Sequence[Span], frames: int) -> Iterator[range]:
        """The stretches of signing before, between and after these in which no gloss was read."""
        ends = [(0.0, 0.0), *sentences, (frames, frames)]
        for (_, start), (end, _) in pairwise(ends):
            if self.has_stray(math.ceil(start), int(end), inner=start > 0 and end < frames):
                yield self._evidence.movement(start, end)

    def has_stray(self, start: int, end: int, *, inner: bool = False) -> bool:
        """The hands also rise before a sentence and fall after it, at both ends of a pause."""
        moved = self._evidence.unexplained(start, end, edge=True) - 0.5
        doubt = self._card.doubt
        return doubt is not None and moved > max(0.5, doubt.unexplained - 1) * (1 + inner)

    def _exceeds(self, signals: Signals) -> bool:
        doubt = self._card.doubt
        return doubt is not None and (
            signals.dissent > doubt.dissent or signals.unexplained > doubt.unexplained
        )
