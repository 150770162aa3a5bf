"""From readings to the result: names, seconds, confidences and doubt."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from signgloss.model.doubt import is_doubtful, novelty, sentence_confidences
from signgloss.model.folder import ModelFolder
from signgloss.model.ranking import Ranking, Reading
from signgloss.model.result import Candidate, Gloss, Ranked, Result, Segment
from signgloss.model.timing import STRIDE, Span, Spike, widen
from signgloss.model.watching import Watching


class Answer:
    def __init__(self, folder: ModelFolder, watching: Watching) -> None:
        self._folder, self._card = folder, folder.card
        self._video, self._distances = watching.sampler, watching.distances

    def result(self, ranking: Ranking) -> Result:
        # Candidates differ in few glosses, and copies of the rest would be most of the memory.
        shared = cache(self.gloss)
        segments, best = [], [readings[0].spikes for readings in ranking.segments]
        signing = [STRIDE * (spikes[-1].end - spikes[0].start) for spikes in best]
        for at, readings in enumerate(ranking.segments):
            before = best[at - 1][-1:] if at else ()
            after = best[at + 1][:1] if at + 1 < len(best) else ()
            ranked = self._ranked(readings, signing[at], before, after, shared)
            glosses = ranked.candidates[0].glosses
            segments.append(Segment(**dict(ranked), start=glosses[0].start, end=glosses[-1].end))
        # Idle time is not counted, or it would pass for sentences that were recognised well.
        whole = self._ranked(ranking.best, sum(signing) or self._video.pictures, (), (), shared)
        return Result(**self.about_video(), **dict(whole), segments=segments)

    def about_video(self) -> dict[str, Any]:
        duration, region = round(self._video.duration, 3), self._video.region
        return {"model": self._folder.id, "duration": duration, "region": region}

    def gloss(self, spike: Spike, span: Span) -> Gloss:
        video, calibration, raw = self._video, self._card.calibration, spike.confidence
        start, end = (min(video.start + at / video.spec.fps, video.end) for at in span)
        return Gloss(
            gloss=self._folder.glosses[spike.label - 1],
            start=round(start, 3),
            end=round(end, 3),
            confidence=round(calibration.gloss(raw) if calibration else raw, 4),
        )

    def is_unfamiliar(self, spans: Sequence[Span]) -> bool:
        limit = self._card.most_novelty
        return limit is not None and novelty(self._distances, spans) > limit

    def _ranked(
        self,
        readings: Sequence[Reading],
        frames: int,
        before: Sequence[Spike],
        after: Sequence[Spike],
        gloss_at: Callable[[Spike, Span], Gloss],
    ) -> Ranked:
        """`before` and `after` are the neighbouring glosses, which share the time between."""
        card, pictures = self._card, self._video.pictures
        spans = [
            widen([*before, *spikes, *after], pictures, card.gloss_frames)[len(before) :][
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
        unfamiliar = self.is_unfamiliar(spans[0])
        uncertain = unfamiliar or is_doubtful(scores[0], card.calibration, sentences)
        return Ranked(uncertain=uncertain, unfamiliar=unfamiliar, candidates=candidates)
