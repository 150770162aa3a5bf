"""The likeliest readings of a video that is made of known phrases.

A phrase may go on through any cut between stretches, and the next one begins only after a pause.
Scores are the network's own probabilities, so video that fits no phrase has no likely reading.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from signgloss.model.search.allowed import Prefix
from signgloss.model.search.beam import BLANK, Labels, Merging
from signgloss.model.search.prefix_beam import continuations, fittest
from signgloss.model.search.ranking import NOTHING, Reading, Stretch, best_joins, most_readings
from signgloss.model.search.timing import Spike, force_align
from signgloss.options import Options

_LEAST_WIDTH = 50
_GUESSES = 10
# The same glosses are read as one phrase rather than two, whichever way their sums were rounded.
_PHRASE_COST = 1e-6


@dataclass(frozen=True, eq=False)
class Pause:
    """Where a phrase may begin, and the readings of the video before it."""

    best: Sequence[Reading] = (NOTHING,)
    segments: tuple[Sequence[Reading], ...] = ()
    """The readings of each phrase of the best."""
    silence: float = 0.0
    """The score of having no gloss so far."""

    @property
    def merit(self) -> float:
        return self.best[0].score - _PHRASE_COST * len(self.segments)


class Attempt(NamedTuple):
    """A phrase under way."""

    since: Pause
    prefix: Prefix
    score: float = 0.0
    parts: tuple[tuple[Stretch, Labels], ...] = ()

    @property
    def merit(self) -> float:
        return self.since.merit + self.score

    def reading(self, merging: Merging | None) -> Reading:
        """Its glosses together are no surer than it is, so a misfit shows in each of them."""
        most = math.exp(min(0.0, self.score) / max(1, self.prefix.depth))
        spikes = tuple(
            Spike(label, start + stretch.start, end + stretch.start, min(peak, most))
            for stretch, labels in self.parts
            for label, start, end, peak in force_align(stretch.log_probs, labels, merging)
        )
        return Reading(min(0.0, self.score), tuple(spike.label for spike in spikes), spikes)


class PhraseRanking:
    """Like `Ranking`, with a segment for each phrase."""

    def __init__(self, root: Prefix, options: Options, merges_repeats: bool = False) -> None:
        self.merging = Merging() if merges_repeats else None
        self._root, self._top_k = root, options.top_k
        self._width = max(_LEAST_WIDTH, options.beam_width, options.top_k)
        self._silence, self._paused_at = 0.0, 0
        self.pause = Pause()
        """The latest."""
        self.attempts = [Attempt(self.pause, root)]

    @property
    def best(self) -> Sequence[Reading]:
        return self.pause.best

    @property
    def segments(self) -> Sequence[Sequence[Reading]]:
        return self.pause.segments

    def extend(self, stretch: Stretch) -> None:
        attempts, fresh = self._continued(self.attempts, stretch), []
        self._silence += float(stretch.log_probs[:, BLANK].sum(dtype=float))
        if stretch.ends_sentence:
            self.pause = self._finished(attempts)
            self._paused_at = stretch.start + len(stretch.log_probs)
            attempts = [each for each in attempts if each.parts and each.prefix.following]
            fresh = [Attempt(self.pause, self._root)]
        merits = np.array([each.merit for each in attempts])
        depths = np.array([each.prefix.depth for each in attempts], int)
        self.attempts = [attempts[at] for at in fittest(merits, depths, self._width)] + fresh

    def guess(self, stretch: Stretch) -> Attempt:
        """The attempt that would lead after these steps, from a quick look at the likeliest."""
        likeliest = sorted(self.attempts, key=lambda each: -each.merit)[:_GUESSES]
        return self._continued(likeliest, stretch)[0]

    def _continued(self, attempts: Sequence[Attempt], stretch: Stretch) -> list[Attempt]:
        """The attempts as they would be after this stretch, best first."""
        starts, merits = zip(*((each.prefix, each.merit) for each in attempts), strict=True)
        found: dict[tuple[Pause, Prefix], Attempt] = {}
        grown = continuations(stretch.log_probs, starts, merits, self._width, self.merging)
        for added, score in grown:
            since, _, earlier, parts = attempts[added.origin]
            rival = found.get((since, added.prefix))
            if not rival or earlier + score > rival.score:
                parts = (*parts, (stretch, added.labels)) if added.labels else parts
                found[since, added.prefix] = Attempt(since, added.prefix, earlier + score, parts)
        return sorted(found.values(), key=lambda each: -each.merit)

    def hold_to(self, spikes: tuple[Spike, ...]) -> None:
        """Drop the attempts that do not come after these glosses."""
        pauses = {each.since for each in self.attempts}
        agreeing = {each for each in pauses if each.best[0].spikes[: len(spikes)] == spikes}
        self.attempts = [each for each in self.attempts if each.since in agreeing]

    def give_up(self) -> None:
        """Drop the attempts that began before the latest pause."""
        self.attempts = [each for each in self.attempts if each.since is self.pause]

    def _finished(self, attempts: Sequence[Attempt]) -> Pause:
        top_k = most_readings(self._top_k, len(self.segments))
        endings: dict[Pause, list[Attempt]] = defaultdict(list)
        for each in attempts:
            # A phrase that had all its glosses at the last pause was finished there.
            if each.prefix.is_phrase and each.parts[-1][0].start >= self._paused_at:
                endings[each.since].append(each)
        for since in dict.fromkeys([self.pause, *endings]):
            endings[since].append(Attempt(since, self._root, self._silence - since.silence))
            endings[since].sort(key=lambda each: -each.score)

        # Timing is most of the work, so only the pauses whose endings can rank are looked at.
        likeliest = sorted(endings, key=lambda since: -endings[since][0].merit)
        readings: dict[Pause, list[Reading]] = {}
        best: list[Reading] = []
        for since in likeliest:
            most = since.best[0].score + endings[since][0].score
            if len(best) == top_k and most < best[-1].score:
                break
            readings[since] = [each.reading(self.merging) for each in endings[since][:top_k]]
            joined = best_joins(since.best, readings[since], top_k)
            best = _merged(best, joined)[:top_k]
        first = readings[likeliest[0]]
        segments = likeliest[0].segments + ((first,) if first[0].labels else ())
        return Pause(best, segments, self._silence)


def _merged(best: Sequence[Reading], others: Sequence[Reading]) -> list[Reading]:
    """Distinct, best first. The first stays first, since the segments are its own."""
    distinct: dict[Labels, Reading] = {}
    for each in [*best[:1], *sorted([*best[1:], *others], key=lambda each: -each.score)]:
        distinct.setdefault(each.labels, each)
    return list(distinct.values())
