"""Running the sequence model over any length of video in bounded memory."""

from collections.abc import Callable, Iterator

import numpy as np

from signgloss.model.decoder import BLANK, Floats
from signgloss.model.timing import STRIDE, steps_in

_WINDOW_IN_OVERLAPS = 4
_LEAST_OVERLAP_STEPS = 16


class Windows:
    """Fed features, it gives consecutive pieces of log-probabilities that no gloss straddles.

    Windows overlap by one training sentence. A video no longer than a window is a single piece.
    """

    def __init__(self, sequence_model: Callable[[Floats], Floats], sentence_frames: int) -> None:
        self._sequence_model = sequence_model
        self._overlap = max(_LEAST_OVERLAP_STEPS, steps_in(sentence_frames))
        self._window_frames = _WINDOW_IN_OVERLAPS * self._overlap * STRIDE
        self._features: list[Floats] = []
        self._held: Floats | None = None

    def feed(self, features: Floats) -> Iterator[Floats]:
        for frame in features:
            if len(self._features) == self._window_frames:
                yield from self._run_window()
                del self._features[: -self._overlap * STRIDE]
            self._features.append(frame)

    def finish(self) -> Iterator[Floats]:
        yield from self._run_window()
        if self._held is not None:
            yield self._held

    def _run_window(self) -> Iterator[Floats]:
        earlier, self._held = self._held, self._sequence_model(np.stack(self._features))
        if earlier is not None:
            seam = _best_seam(earlier[-self._overlap :], self._held[: self._overlap])
            self._held = self._held[seam:]
            yield earlier[: len(earlier) - self._overlap + seam]


def _best_seam(earlier: Floats, later: Floats) -> int:
    """Where to change from one window's reading of some steps to the next one's.

    A gloss is doubled if it lies on both sides, and lost or doubled if the windows put it on
    different sides. Near its ends a window lacks context, so only the middle half is tried.
    """
    before, after = np.exp(earlier), np.exp(later)
    before[:, BLANK] = after[:, BLANK] = 0
    straddling = (before[:-1] * after[1:]).sum(axis=1)
    difference = np.abs(before - after).sum(axis=1)
    risk = straddling + np.convolve(difference, np.ones(6), "same")[1:]
    margin = len(earlier) // 4
    return margin + 1 + int(risk[margin:-margin].argmin())
