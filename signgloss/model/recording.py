"""The transcript of a whole recording: long windows, joined at seams and cut into sentences."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from signgloss.model.features import Features
from signgloss.model.folder import Footage
from signgloss.model.recognition import Window
from signgloss.model.search.beam import Floats
from signgloss.model.search.phrases import PhraseRanking
from signgloss.model.search.ranking import Ranking, Stretch
from signgloss.model.search.segments import Segments, overlap_steps, seam_risks
from signgloss.model.search.timing import STRIDE
from signgloss.video.signer.finder import View

_WINDOW_IN_OVERLAPS = 4


class Recording:
    def __init__(self, footage: Footage, ranking: Ranking | PhraseRanking) -> None:
        self._overlap, self._segments = overlap_steps(footage), Segments(footage)
        self._held: Floats | None = None
        self._views: Sequence[View] = ()
        self.ranking = ranking

    def windows(self, features: Features) -> Iterator[Window]:
        start, overlap, self._views = 0, self._overlap * STRIDE, features.views
        for frames in features:
            if frames > (end := start + _WINDOW_IN_OVERLAPS * overlap):
                yield Window(range(start, end), last=False)
                features.forget(start := end - overlap)
        yield Window(range(start, features.frames), last=True)

    def extend(self, stretch: Stretch) -> None:
        self.ranking.extend(stretch)

    def stretches(self, log_probs: Floats, window: Window) -> Iterator[Stretch]:
        """A window's steps are held until the next one shows where to change over to it."""
        earlier, self._held, overlap = self._held, log_probs, self._overlap
        moves = [round(b.first / STRIDE) for a, b in pairwise(self._views) if a.region != b.region]
        if earlier is not None:
            risks = seam_risks(earlier[-overlap:], log_probs[:overlap], reach=3)
            # Near its ends a window lacks context, so only the middle half is tried.
            margin = overlap // 4
            seam = margin + 1 + int(risks[margin:-margin].argmin())
            self._held = log_probs[seam:]
            yield from self._segments.feed(earlier[: len(earlier) - overlap + seam], moves)
        if window.last:
            yield from self._segments.feed(self._held, moves)
            yield self._segments.finish()
