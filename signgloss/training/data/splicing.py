"""Sentences made of clips of single signs, anew each time, with rests and doubled signs."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from signgloss.model.search.timing import STRIDE
from signgloss.training.data.dataset import MOST_SPLICED_SIGNS, Clip, Dataset
from signgloss.training.pseudo import Piece

_DOUBLED, _UNKNOWN = 0.06, 0.12
# The chance that the hands go to rest, between two signs and at either end of a sentence.
_REST_BETWEEN, _REST_AT_END = 0.15, 0.6
_HOLD_BETWEEN, _HOLD_AT_END = 0.08, 0.2


class Splicer:
    def __init__(self, data: Dataset) -> None:
        self._data, self._fps = data, data.spec.fps
        self._by_gloss: dict[tuple[str, ...], list[Clip]] = defaultdict(list)
        self._by_signer: dict[str, list[Clip]] = defaultdict(list)
        for clip in data.signs:
            self._by_gloss[clip.glosses].append(clip)
            self._by_signer[clip.signer].append(clip)
        self._takes = list(self._by_gloss.values())
        self._idle = [clip for clip in data.train if not clip.glosses]

    def sentence(self, rng: random.Random) -> list[Piece]:
        clips = self._choose(rng)
        rests = [rng.random() < _REST_BETWEEN for _ in clips[1:]]
        rests = [rng.random() < _REST_AT_END, *rests, rng.random() < _REST_AT_END]
        pieces = []
        for at, clip in enumerate(clips):
            first, last = at == 0, at == len(clips) - 1
            own = self._sign(clip, rng, from_rest=rests[at], to_rest=rests[at + 1])
            if rng.random() < (_HOLD_AT_END if first else _HOLD_BETWEEN):
                own[0] = _held(own[0], before=self._stillness(rng))
            if rng.random() < (_HOLD_AT_END if last else _HOLD_BETWEEN):
                own[-1] = _held(own[-1], after=self._stillness(rng))
            if rests[at] and rng.random() < 0.4:
                pieces.append(self._pause(rng))
            pieces += own
        return [*pieces, self._pause(rng)] if rests[-1] and rng.random() < 0.4 else pieces

    def _choose(self, rng: random.Random) -> list[Clip]:
        """A sentence has one signer. Each gloss is as likely as any other to be in it."""
        clips = [rng.choice(rng.choice(self._takes))]
        pool = self._by_signer[clips[0].signer]
        for _ in range(rng.randrange(MOST_SPLICED_SIGNS)):
            doubled = rng.random() < _DOUBLED
            drawn = [rng.choice(pool) for _ in range(4)]
            fitting = (clip for clip in drawn if (clip.glosses == clips[-1].glosses) == doubled)
            if clip := next(fitting, clips[-1] if doubled else None):
                clips.append(clip)
        return [self._unknown(clip, rng) if rng.random() < _UNKNOWN else clip for clip in clips]

    def _unknown(self, clip: Clip, rng: random.Random) -> Clip:
        """It takes any gloss, so the network learns to see a sign there and to be sure of none."""
        unknown = self._data.unknown_signs
        return replace(rng.choice(unknown), glosses=clip.glosses) if unknown else clip

    def _sign(
        self, clip: Clip, rng: random.Random, *, from_rest: bool, to_rest: bool
    ) -> list[Piece]:
        """At another speed. Unless the hands rest there, it begins and ends in mid-air."""
        signing, labels = clip.signing, self._data.labels(clip)
        # A sign that is held for seconds can be made far more quickly.
        quickest = min(0.6, 0.7 * self._fps / len(signing))
        scale = math.exp(rng.uniform(math.log(quickest), math.log(1.4)))
        start, stop = (
            rng.randint(0, len(signing) // 6) * (not rest) for rest in (from_rest, to_rest)
        )
        parts = [
            (range(signing.start * from_rest), (), 0),
            (range(signing.start + start, signing.stop - stop), labels, STRIDE + 1),
            (range(signing.stop, clip.frames * to_rest), (), 0),
        ]
        return [
            Piece(clip.video, _resampled(frames, max(least, round(scale * len(frames)))), own)
            for frames, own, least in parts
            if frames
        ]

    def _stillness(self, rng: random.Random) -> int:
        """In frames. Most stillness is short, but no length of it may become a sign."""
        return math.ceil(
            self._fps * (rng.uniform(3, 10) if rng.random() < 0.1 else rng.uniform(0.1, 2))
        )

    def _pause(self, rng: random.Random) -> Piece:
        length = self._stillness(rng)
        if self._idle and rng.random() < 0.7:
            return idle_stretch(rng.choice(self._idle), 2 * length, rng)
        scene = rng.choice(self._data.scenes)
        return Piece(scene.video, rng.choices(range(scene.frames), k=length), ())


def idle_stretch(clip: Clip, longest: int, rng: random.Random) -> Piece:
    start = rng.randint(0, max(0, clip.frames - longest))
    return Piece(clip.video, range(start, min(clip.frames, start + longest)), ())


def _held(piece: Piece, before: int = 0, after: int = 0) -> Piece:
    frames = piece.frames
    return piece._replace(frames=[*[frames[0]] * before, *frames, *[frames[-1]] * after])


def _resampled(frames: Sequence[int], count: int) -> list[int]:
    return [frames[at * len(frames) // count] for at in range(count)] or [frames[0]]
