"""From readings to what a caller gets: names, seconds, confidences and doubt."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from signgloss.model.features import Features
from signgloss.model.folder import ModelFolder
from signgloss.model.live import Live
from signgloss.model.search.confidence import is_doubtful, novelty, sentence_confidences
from signgloss.model.search.phrases import PhraseRanking
from signgloss.model.search.ranking import Ranking, Reading
from signgloss.model.search.timing import STRIDE, Span, Spike, widen
from signgloss.results import Candidate, Gloss, Ranked, Result, Segment, Update
from signgloss.video import Sampler
from signgloss.video.finder import View


class Candidates:
    """Of one video."""

    def __init__(self, folder: ModelFolder, video: Sampler, features: Features) -> None:
        self._folder, self._card = folder, folder.card
        self._video, self._features = video, features

    def result(self, ranking: Ranking | PhraseRanking) -> Result:
        # Candidates differ in few glosses, and copies of the rest would be most of the memory.
        shared = cache(self._gloss)
        segments, best = [], [readings[0].spikes for readings in ranking.segments]
        signing = [STRIDE * (spikes[-1].end - spikes[0].start) for spikes in best]
        for at, readings in enumerate(ranking.segments):
            before = best[at - 1][-1:] if at else ()
            after = best[at + 1][:1] if at + 1 < len(best) else ()
            view = self._view_at(STRIDE * (best[at][0].start + best[at][-1].end) // 2)
            ranked = self._ranked(readings, signing[at], before, after, shared)
            first, last = (ranked.candidates[0].glosses[end] for end in (0, -1))
            judged = _seen_in([view], dict(ranked))
            segments.append(Segment(**judged, start=first.start, end=last.end, region=view.region))
        # Idle time is not counted, or it would pass for sentences that were recognised well.
        whole = self._ranked(ranking.best, sum(signing) or self._features.frames, (), (), shared)
        views = self._features.views
        region = segments[0].region if segments else views[-1].region
        judged = _seen_in(views, dict(whole))
        return Result(**self._about_video(), **judged, region=region, segments=segments)

    def update(self, live: Live) -> Update:
        """The doubt is about the last sentence's length of the stream."""
        frames = self._features.frames
        since = max(0, frames - self._card.sentence_frames)
        recent = live.judged(since)
        unfamiliar = self._is_unfamiliar([span for _, span in recent] or [(since, frames)])
        score = sum(math.log(max(spike.confidence, 1e-9)) for spike, _ in recent)
        uncertain = unfamiliar or is_doubtful(score, self._card.calibration, 1)
        view = self._features.views[-1]
        return Update(
            **self._about_video(),
            **_seen_in([view], {"uncertain": uncertain, "unfamiliar": unfamiliar}),
            region=view.region,
            final=[self._gloss(*each) for each in live.final],
            partial=[self._gloss(*each) for each in live.partial],
            done=live.window.last,
        )

    def _about_video(self) -> dict[str, Any]:
        video = self._video
        return {"model": self._folder.id, "duration": round(video.duration, 3), "size": video.size}

    def _view_at(self, frame: int) -> View:
        views = self._features.views
        return views[bisect_right(views, frame, key=lambda view: view.first) - 1]

    def _gloss(self, spike: Spike, span: Span) -> Gloss:
        video, calibration, raw = self._video, self._card.calibration, spike.confidence
        start, end = (min(video.start + at / video.fps, video.end) for at in span)
        return Gloss(
            gloss=self._folder.glosses[spike.label - 1],
            start=round(start, 3),
            end=round(end, 3),
            confidence=round(calibration.gloss(raw) if calibration else raw, 4),
        )

    def _is_unfamiliar(self, spans: Sequence[Span]) -> bool:
        limit = self._card.most_novelty
        return limit is not None and novelty(self._features.distances, spans) > limit

    def _ranked(
        self,
        readings: Sequence[Reading],
        frames: int,
        before: Sequence[Spike],
        after: Sequence[Spike],
        gloss_at: Callable[[Spike, Span], Gloss],
    ) -> Ranked:
        """`before` and `after` are the neighbouring glosses, which share the time between."""
        card, length = self._card, self._features.frames
        spans = [
            widen([*before, *spikes, *after], length, card.gloss_frames)[len(before) :][
                : len(spikes)
            ]
            for _, _, spikes in readings
        ]
        scores, sentences = [r.score for r in readings], max(1, frames / card.sentence_frames)
        confidences = sentence_confidences(scores, card.calibration, sentences)
        candidates = []
        for (score, _, spikes), confidence, times in zip(readings, confidences, spans, strict=True):
            glosses = list(map(gloss_at, spikes, times, strict=True))
            candidates.append(
                Candidate(
                    text=" ".join(gloss.gloss for gloss in glosses),
                    score=round(score, 4),
                    confidence=round(confidence, 4),
                    glosses=glosses,
                )
            )
        unfamiliar = self._is_unfamiliar(spans[0])
        uncertain = unfamiliar or is_doubtful(scores[0], card.calibration, sentences)
        return Ranked(uncertain=uncertain, unfamiliar=unfamiliar, candidates=candidates)


def _seen_in(views: Sequence[View], judged: dict[str, Any]) -> dict[str, Any]:
    """What the model did not look at is a doubt that no confidence covers."""
    missed = any(view.misses_movement for view in views)
    return judged | {"uncertain": True, "movement_outside": True} if missed else judged
