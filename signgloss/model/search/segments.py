"""Where to cut log-probabilities without splitting a gloss: between sentences, and windows."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from signgloss.model.folder import Footage
from signgloss.model.search.beam import BLANK, Floats
from signgloss.model.search.ranking import Stretch
from signgloss.model.search.timing import STRIDE, steps_in

_LEAST_OVERLAP_STEPS = 16


def overlap_steps(footage: Footage, most_signs: float = math.inf) -> int:
    """A window has one training sentence in common with the one before it."""
    frames = min(footage.sentence_frames, most_signs * footage.gloss_frames)
    return max(_LEAST_OVERLAP_STEPS, steps_in(math.ceil(frames)))


def pause_steps(footage: Footage) -> int:
    """Spikes come a sign apart. A pause adds another sign's length, and a second at least."""
    sign = footage.gloss_frames
    return max(2, math.ceil((sign + max(sign, footage.input.fps)) / STRIDE))


class Segments:
    """Cuts steps into sentences: at pauses, or else where it is quietest."""

    def __init__(self, footage: Footage, *, eager: bool = False) -> None:
        """If `eager`, a pause is cut at before it is known whether any signing follows."""
        self._pause, self._eager = pause_steps(footage), eager
        self._longest = max(2 * self._pause, steps_in(footage.sentence_frames) * 3 // 2)
        self._held: list[Floats] = []
        self._going_on = BLANK
        self._start = 0

    def feed(self, log_probs: Floats, ends: Sequence[int] = ()) -> Iterator[Stretch]:
        """A sentence also ends before each step of the video that is in `ends`, in order."""
        if self._going_on and silence(log_probs := log_probs.copy(), self._going_on) < len(
            log_probs
        ):
            self._going_on = BLANK
        steps = np.concatenate([*self._held, log_probs])
        while cut := self._next_cut(steps, ends):
            stretch, steps = np.split(steps, [cut[0]])
            yield Stretch(stretch, self._start, ends_sentence=cut[1])
            self._start += len(stretch)
            # A gloss that is held for longer than a sentence leaves no other place to cut.
            if (label := int(stretch[-1].argmax())) and silence(steps, label) == len(steps):
                self._going_on = label
        self._held = [steps]

    def finish(self) -> Stretch:
        return Stretch(self._held[0], self._start)

    def _next_cut(self, steps: Floats, ends: Sequence[int]) -> tuple[int, bool] | None:
        end = next((end - self._start for end in ends if end > self._start), len(steps))
        return self._natural_cut(steps[:end]) or ((end, True) if end < len(steps) else None)

    def _natural_cut(self, steps: Floats) -> tuple[int, bool] | None:
        signed, margin = np.flatnonzero(steps.argmax(axis=1) != BLANK).tolist(), self._pause // 2
        first = signed[0] if signed else len(steps)
        if first > self._longest:
            return first - margin, True
        for this, following in pairwise([*signed, len(steps)]):
            if this - first >= self._longest:
                return first + _quietest(steps[first:this]), False
            # Silence at the end may be all that is left, and then belongs to the last sentence.
            decided = self._eager or following < len(steps)
            if following - this > (self._pause if decided else self._longest):
                return this + 1 + margin, True
        return None


def _quietest(steps: Floats) -> int:
    """The boundary, past the first third, that is furthest from any gloss."""
    signing = 1 - np.exp(steps[:, BLANK])
    near = np.convolve(signing, [1, 2, 4, 4, 2, 1])[3 : len(steps) + 2]
    least = len(steps) // 3
    return 1 + least + int((near + 100 * straddling(steps, steps))[least:].argmin())


def seam_risks(earlier: Floats, later: Floats, reach: int) -> Floats:
    """Of changing from one window's reading of some steps to another's, after each but the last.

    A gloss is doubled if it lies on both sides, and lost or doubled if the windows put it on
    different sides, which shows as a difference within `reach` steps.
    """
    difference = np.abs(_glosses(earlier) - _glosses(later)).sum(axis=1)
    near = np.convolve(difference, np.ones(2 * reach, np.float32))[reach : reach + len(later) - 1]
    return straddling(earlier, later) + near


def straddling(earlier: Floats, later: Floats) -> Floats:
    """The chance that one gloss is on a step of `earlier` and on the next step of `later`."""
    chance: Floats = (_glosses(earlier)[:-1] * _glosses(later)[1:]).sum(axis=1)
    return chance


def silence(log_probs: Floats, label: int, at_least: int = 0) -> int:
    """Blank the first steps, as far as they go on with a gloss that was counted before a cut."""
    going_on = np.logical_and.accumulate(log_probs.argmax(axis=1) == label)
    going_on[:at_least] = True
    log_probs[going_on, BLANK] = np.logaddexp(*log_probs[going_on][:, [BLANK, label]].T)
    log_probs[going_on, label] = -100
    return int(going_on.sum())


def _glosses(log_probs: Floats) -> Floats:
    return np.exp(log_probs[:, BLANK + 1 :])
