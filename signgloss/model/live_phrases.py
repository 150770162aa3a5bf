"""The transcript of a live stream of known phrases: each is final, whole, after a pause."""

from collections.abc import Iterator, Sequence

import numpy as np

from signgloss.model.folder import Footage
from signgloss.model.live import Live, Timed
from signgloss.model.recognition import Window
from signgloss.model.search.beam import BLANK, Floats
from signgloss.model.search.phrases import PhraseRanking
from signgloss.model.search.ranking import Stretch
from signgloss.model.search.segments import Segments, pause_steps
from signgloss.model.search.timing import Spike

# How many pauses' length the rest of a phrase is waited for.
_PATIENCE = 3


class LivePhrases(Live):
    def __init__(self, footage: Footage, ranking: PhraseRanking) -> None:
        super().__init__(footage)
        self._ranking, self._segments = ranking, Segments(footage, eager=True)
        self._signed_at = 0
        self._told = 0
        """How many glosses of the ranking's best are final."""

    def stretches(self, log_probs: Floats, window: Window) -> Iterator[Stretch]:
        yield Stretch(self._fresh(log_probs, window), self._settled, window.last)

    def extend(self, stretch: Stretch) -> None:
        seam = self._settle(steps := stretch.log_probs)
        if len(signed := np.flatnonzero(steps.argmax(axis=1) != BLANK)):
            self._signed_at = stretch.start + int(signed[-1])
        final: list[Spike] = []
        for cut in self._segments.feed(steps[:seam]):
            self._ranking.extend(cut)
            if cut.ends_sentence:
                final += self._agreed()
        rest, last = self._segments.finish(), self.window.last
        if last:
            self._ranking.extend(rest)
        if last or self._settled - self._signed_at > _PATIENCE * pause_steps(self._footage):
            self._ranking.give_up()
            final += self._agreed()
        partial = () if last else self._guess(rest, steps[seam:])
        self._tell((*final, *partial), len(final))

    def judged(self, since: int) -> Sequence[Timed]:
        """A phrase may be final long after it was signed, and a guess may be a poor fit."""
        return list(dict.fromkeys([*super().judged(since), *self.final, *self.partial]))

    def _guess(self, settled: Stretch, unsettled: Floats) -> tuple[Spike, ...]:
        steps = np.concatenate([settled.log_probs, unsettled])
        leader = self._ranking.guess(Stretch(steps, settled.start))
        begun = leader.reading(self._ranking.merging)
        return leader.since.best[0].spikes[self._told :] + begun.spikes

    def _agreed(self) -> tuple[Spike, ...]:
        """What is final at a pause: all that came before the phrase that is likeliest to go on."""
        ranking, told = self._ranking, self._told
        leader = max(ranking.attempts, key=lambda each: each.merit)
        agreed = leader.since.best[0].spikes
        if ranking.best[0].spikes[: len(agreed)] != agreed:
            return ()
        ranking.hold_to(agreed)
        self._told = len(agreed)
        return agreed[told:]
