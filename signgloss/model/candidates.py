"""From readings to what a caller gets: names, seconds, confidences and doubt."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from signgloss.model.features import Features
from signgloss.model.folder import FROZEN, ModelFolder
from signgloss.model.judge import Judge
from signgloss.model.live import Live
from signgloss.model.search.confidence import sentence_confidences
from signgloss.model.search.phrases import PhraseRanking
from signgloss.model.search.ranking import NOTHING, Ranking, Reading
from signgloss.model.search.timing import STRIDE, Span, Spike, widen
from signgloss.results import Candidate, Gloss, Judged, Result, Segment, Update
from signgloss.video import Sampler
from signgloss.video.signer.finder import View


class _Candidates:
    """Of one video."""

    def __init__(self, folder: ModelFolder, video: Sampler, features: Features) -> None:
        self._folder, self._card = folder, folder.card
        self._video, self._features = video, features
        self._judge = Judge(folder.card, features.evidence)

    def _marks(self, spans: Sequence[Span], views: Sequence[View]) -> Judged:
        """The doubts that no confidence covers."""
        unfamiliar = self._judge.is_unfamiliar(spans)
        outside = any(view.misses_movement for view in views)
        return Judged(
            uncertain=unfamiliar or outside, unfamiliar=unfamiliar, movement_outside=outside
        )

    def _about_video(self) -> dict[str, Any]:
        video = self._video
        return {"model": self._folder.id, "duration": round(video.duration, 3), "size": video.size}

    def _view_at(self, frame: int) -> View:
        return self._views_in((frame, frame + 1))[0]

    def _views_in(self, span: Span) -> Sequence[View]:
        views = self._features.views
        first, last = (
            bisect_right(views, frame, key=lambda view: view.first) - 1
            for frame in (span[0], max(span[0], span[1] - 1))
        )
        return views[first : last + 1]

    def _seconds(self, frame: float) -> float:
        return round(min(self._video.start + frame / self._video.fps, self._video.end), 3)

    def _gloss(self, spike: Spike, span: Span, uncertain: bool) -> Gloss:
        calibration, raw = self._card.calibration, spike.confidence
        return Gloss(
            gloss=self._folder.glosses[spike.label - 1],
            start=self._seconds(span[0]),
            end=self._seconds(span[1]),
            confidence=round(calibration.gloss(raw) if calibration else raw, 4),
            uncertain=uncertain,
        )


class RecordingCandidates(_Candidates):
    def __init__(self, folder: ModelFolder, video: Sampler, features: Features) -> None:
        super().__init__(folder, video, features)
        self._trusted: set[tuple[int, int]] = set()
        """The label and step of each gloss that is not uncertain. Their rivals always are."""
        # Candidates differ in few glosses, and copies of the rest would be most of the memory.
        self._shared = cache(self._gloss)

    def result(self, ranking: Ranking | PhraseRanking) -> Result:
        frames, best = self._features.frames, ranking.best
        segments = sorted(self._segments(ranking), key=lambda segment: segment.start)
        if not segments:
            marks = self._marks([], self._features.views)
            unlikely = self._judge.is_unlikely(best[0].score, 0, frames)
            segments = [self._stray(range(frames), marks)] if marks.uncertain or unlikely else []
        # Idle time is not counted, or it would pass for sentences that were recognised well.
        signing = sum(_length(readings[0].spikes) for readings in ranking.segments)
        return Result(
            **self._about_video(),
            **dict(Judged.any_of(segments)),
            region=segments[0].region if segments else self._features.views[-1].region,
            candidates=self._candidates(best, signing or frames, (), ()),
            segments=segments,
        )

    def _segments(self, ranking: Ranking | PhraseRanking) -> Iterator[Segment]:
        frames, judge, evidence = self._features.frames, self._judge, self._features.evidence
        best = [readings[0].spikes for readings in ranking.segments]
        spikes = [spike for each in best for spike in each]
        span_of = dict(zip(spikes, widen(spikes, frames, self._card.gloss_frames), strict=True))
        extents = [(span_of[each[0]][0], span_of[each[-1]][1]) for each in best]
        strays, cut_off = [*judge.strays(extents, frames)], set()
        # The file may have been cut, and the hands were still moving.
        if self._video.may_be_cut and (last := evidence.movement(max(0, frames - 2), frames)):
            if spikes and extents[-1][1] >= last.start:
                cut_off.add(spikes[-1])
            # A model that knows only a frozen picture as still takes camera noise for movement.
            elif self._card.stillness > FROZEN and not (strays and strays[-1].stop >= last.start):
                strays.append(evidence.movement(extents[-1][1] if spikes else 0, frames))
        strays += self._unwatched([*extents, *((each.start, each.stop) for each in strays)])
        for stray in strays:
            evidence.account_for(stray)
            span = stray.start, stray.stop
            yield self._stray(stray, self._marks([span], self._views_in(span)))
        doubted = cut_off | judge.doubted(spikes, [*span_of.values()], range(frames))

        for at, (readings, (start, end)) in enumerate(zip(ranking.segments, extents, strict=True)):
            own, view = best[at], self._view_at(int(start + end) // 2)
            marks = self._marks([span_of[spike] for spike in own], self._views_in((start, end)))
            doubted |= set(own) if marks.uncertain else judge.weakest(own, readings[0].score)
            self._trusted |= {spike[:2] for spike in own if spike not in doubted}
            before = best[at - 1][-1:] if at else ()
            after = best[at + 1][:1] if at + 1 < len(best) else ()
            yield Segment(
                **dict(marks) | {"uncertain": not doubted.isdisjoint(own)},
                candidates=self._candidates(readings, _length(own), before, after),
                start=self._seconds(start),
                end=self._seconds(end),
                region=view.region,
            )

    def _unwatched(self, reported: Sequence[Span]) -> list[range]:
        """The frames of each view that misses movement, unless a segment in it says so."""
        told = {view.first for span in reported for view in self._views_in(span)}
        views, frames = self._features.views, self._features.frames
        stretches = pairwise([*(view.first for view in views), frames])
        return [
            range(*ends)
            for view, ends in zip(views, stretches, strict=True)
            if view.misses_movement and view.first not in told
        ]

    def _stray(self, frames: range, marks: Judged) -> Segment:
        nothing = Candidate(text="", score=NOTHING.score, confidence=0, glosses=[])
        return Segment(
            **dict(marks) | {"uncertain": True},
            candidates=[nothing],
            start=self._seconds(frames.start),
            end=self._seconds(frames.stop),
            region=self._view_at(frames.start).region,
        )

    def _candidates(
        self,
        readings: Sequence[Reading],
        frames: int,
        before: Sequence[Spike],
        after: Sequence[Spike],
    ) -> list[Candidate]:
        """`before` and `after` are the neighbouring glosses, which share the time between."""
        card, candidates = self._card, []
        scores, sentences = [r.score for r in readings], max(1, frames / card.sentence_frames)
        confidences = sentence_confidences(scores, card.calibration, sentences)
        for (score, _, spikes), confidence in zip(readings, confidences, strict=True):
            spans = widen([*before, *spikes, *after], self._features.frames, card.gloss_frames)
            glosses = [
                self._shared(spike, span, spike[:2] not in self._trusted)
                for spike, span in zip(spikes, spans[len(before) :], strict=False)
            ]
            candidates.append(
                Candidate(
                    text=" ".join(gloss.gloss for gloss in glosses),
                    score=round(score, 4),
                    confidence=round(confidence, 4),
                    glosses=glosses,
                )
            )
        return candidates


class LiveCandidates(_Candidates):
    def __init__(self, folder: ModelFolder, video: Sampler, features: Features) -> None:
        super().__init__(folder, video, features)
        self._told = Judged(uncertain=False)
        """The marks on its final glosses so far."""

    def update(self, live: Live) -> Update:
        """The marks are about the stream's last sentence, and at its end about all of it."""
        frames, view, judge = self._features.frames, self._features.views[-1], self._judge
        since = max(0, frames - self._card.sentence_frames)
        # A phrase can become final after later glosses were judged.
        recent = dict(sorted([*live.judged(since), *live.final], key=lambda each: each[0].start))
        marks = self._marks([*recent.values()] or [(since, frames)], [view])
        timed = dict(sorted((recent | dict(live.partial)).items(), key=lambda each: each[0].start))
        spikes, spans = [*timed], [*timed.values()]
        # Before the first of them, there may be an earlier gloss that is no longer looked at.
        whole = range(int(spans[0][0]) if spans and since else since, frames)
        score = sum(math.log(max(spike.confidence, 1e-9)) for spike in recent)
        doubted = judge.doubted(spikes, spans, whole) | judge.weakest([*recent], score)
        final, partial = (
            [self._gloss(*each, marks.uncertain or each[0] in doubted) for each in glosses]
            for glosses in (live.final, live.partial)
        )
        stray = not spikes and judge.has_stray(since, frames)
        if stray or any(gloss.uncertain for gloss in final):
            self._told = Judged.any_of([self._told, marks, Judged(uncertain=True)])
        marks = Judged.any_of([marks, Judged(uncertain=stray or not doubted.isdisjoint(recent))])
        return Update(
            **self._about_video(),
            **dict(Judged.any_of([marks, self._told]) if live.window.last else marks),
            region=view.region,
            final=final,
            partial=partial,
            done=live.window.last,
        )


def _length(spikes: Sequence[Spike]) -> int:
    return STRIDE * (spikes[-1].end - spikes[0].start)
