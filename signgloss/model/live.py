"""The transcript of a live stream: a guess at once, and final glosses a few steps behind."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from signgloss.model.features import Features
from signgloss.model.folder import Footage
from signgloss.model.recognition import Window
from signgloss.model.search.beam import Floats
from signgloss.model.search.ranking import Search, Stretch
from signgloss.model.search.segments import overlap_steps, pause_steps, seam_risks, silence
from signgloss.model.search.timing import STRIDE, Span, Spike, widen

_UPDATE_SECONDS = 0.2
# A step is settled with this many after it, or with the second number if no seam is safe by then.
_LEAST_LAG, _MOST_LAG = 3, 5
_SAFE_SEAM = 0.2
# Each update reads its whole window again, so a corpus's longest sentence would be too much.
_MOST_CONTEXT_SIGNS = 8


Timed = tuple[Spike, Span]


class Live(ABC):
    """Its window ends at the newest frame and overlaps what is settled by a short sentence."""

    def __init__(self, footage: Footage) -> None:
        self._footage, self._context = footage, overlap_steps(footage, _MOST_CONTEXT_SIGNS)
        self._settled = 0
        self._unsettled: Floats | None = None
        self.window = Window(range(0), last=False)
        self.recent: deque[Timed] = deque(maxlen=overlap_steps(footage))
        """The latest final glosses."""
        self.final: list[Timed] = []
        """Those that this window made final."""
        self.partial: list[Timed] = []

    def windows(self, features: Features) -> Iterator[Window]:
        def newest(*, last: bool) -> Window:
            features.forget(start := STRIDE * max(0, self._settled - self._context))
            self.window = Window(range(start, features.frames), last)
            return self.window

        every = max(1, round(_UPDATE_SECONDS * self._footage.input.fps))
        yield from (newest(last=False) for frames in features if frames % every == 0)
        yield newest(last=True)

    @abstractmethod
    def stretches(self, log_probs: Floats, window: Window) -> Iterator[Stretch]: ...

    @abstractmethod
    def extend(self, stretch: Stretch) -> None: ...

    def judged(self, since: int) -> Sequence[Timed]:
        """The glosses that the doubt about the stream from this frame on rests on."""
        return [(spike, span) for spike, span in self.recent if span[1] > since]

    def _fresh(self, log_probs: Floats, window: Window) -> Floats:
        return log_probs[self._settled - window.frames.start // STRIDE :]

    def _settle(self, steps: Floats) -> int:
        seam = len(steps) if self.window.last else self._seam(steps)
        self._settled, self._unsettled = self._settled + seam, steps[seam:]
        return seam

    def _tell(self, spikes: tuple[Spike, ...], final: int) -> None:
        timed = list(zip(spikes, self._spans(spikes), strict=True))
        self.final, self.partial = timed[:final], timed[final:]
        self.recent.extend(self.final)

    def _seam(self, steps: Floats) -> int:
        """How many steps to settle: as many as this window and the last agree on."""
        latest = len(steps) - _LEAST_LAG
        if self._unsettled is None or min(latest, len(self._unsettled) - 1) < 1:
            return 0
        risks = seam_risks(self._unsettled, steps[: len(self._unsettled)], reach=1)[:latest]
        if len(safe := np.flatnonzero(risks < _SAFE_SEAM)):
            return 1 + int(safe[-1])
        return 1 + int(risks.argmin()) if len(steps) > _MOST_LAG else 0

    def _spans(self, spikes: tuple[Spike, ...]) -> list[Span]:
        if not spikes:
            return []
        sign, earlier = self._footage.gloss_frames, list(self.recent)[-1:]
        frames, done = self.window.frames.stop, self.window.last
        # The newest gloss leaves room for one that has not shown yet.
        end = frames if done else min(frames, math.ceil(spikes[-1].end * STRIDE + sign / 2))
        spans = widen([*(spike for spike, _ in earlier), *spikes], end, sign)[len(earlier) :]
        taken = earlier[0][1][1] if earlier else 0
        return [(max(taken, start), max(taken, stop)) for start, stop in spans]


class LiveGlosses(Live):
    """A gloss is final as soon as its step is settled."""

    def __init__(self, footage: Footage, search: Search, merges_repeats: bool = False) -> None:
        super().__init__(footage)
        self._search, self._merges_repeats = search, merges_repeats

    def stretches(self, log_probs: Floats, window: Window) -> Iterator[Stretch]:
        steps = self._fresh(log_probs, window)
        if self.recent:
            last, span = self.recent[-1]
            if last.end >= self._settled:
                held = silence(steps, last.label, at_least=last.end - self._settled)
                self.recent[-1] = (last := last._replace(end=self._settled + held)), span
        in_sentence = self.recent and self._settled - last.end <= pause_steps(self._footage)
        before = tuple(spike.label for spike, _ in self.recent) if in_sentence else ()
        yield Stretch(steps, self._settled, window.last, before)

    def extend(self, stretch: Stretch) -> None:
        spikes = self._search(stretch)[0].spikes
        seam = self._settle(stretch.log_probs)
        if self._merges_repeats and stretch.before:
            # A merged repeat has no spike of its own, yet the pause is counted from its end.
            last, span = self.recent[-1]
            alone = min([seam, *(spike.start - stretch.start for spike in spikes[:1])])
            for step in np.flatnonzero(stretch.log_probs[:alone].argmax(axis=1) == last.label):
                self.recent[-1] = last._replace(end=stretch.start + int(step) + 1), span
        self._tell(spikes, sum(spike.start < self._settled for spike in spikes))
