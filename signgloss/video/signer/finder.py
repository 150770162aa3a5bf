"""Choosing the region that a picture model looks at, in one pass and in bounded memory."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from signgloss.options import Box
from signgloss.video.frame import Frame, InputSpec, Packed, Pixels
from signgloss.video.shaping import Shaper
from signgloss.video.signer.framing import BRIEF_SECONDS, Framing, Place
from signgloss.video.signer.movement import Changes, Spot, changes, locate, stays

_GLANCES_A_SECOND = 5
_PAST_SECONDS, _AHEAD_SECONDS, _AHEAD_BYTES = 10, 24, 48 << 20
# A stream cannot wait. It goes by the past alone, and shows its last frames again after a change.
_LIVE_EVERY_SECONDS, _LIVE_AGAIN_SECONDS = 0.6, 4
_MOST_ZOOM = 5
_MOST_OUTSIDE = 1 / 3


class View(NamedTuple):
    """What is looked at from one frame on."""

    first: int
    region: Box
    misses_movement: bool = False


@dataclass(slots=True)
class Shot:
    """A frame and its region. It is scaled when its picture is asked for."""

    number: int
    shaper: Shaper
    frame: Frame | Packed
    region: Box
    pixels: Pixels | None = None

    def picture(self) -> Pixels:
        """(resize, resize, channels). It is not kept, since hundreds of shots may be held."""
        if self.pixels is not None:
            return self.pixels
        frame = self.frame.decode() if isinstance(self.frame, Packed) else self.frame
        return self.shaper.shape(frame, self.region)

    def to_keep(self) -> Shot:
        """With only the smaller of its frame and the file that this was sent as."""
        if isinstance(frame := self.frame, Packed) or not frame.packed:
            return self
        if frame.packed.bytes < frame.bytes:
            return replace(self, frame=frame.packed, pixels=None)
        return replace(self, frame=replace(frame, packed=None))

    def at(self, region: Box) -> Shot:
        same = region == self.region
        return self if same else Shot(self.number, self.shaper, self.frame, region)


class Finder:
    """Follows one video. With a crop or no framing, it looks at the centre and only watches."""

    def __init__(self, spec: InputSpec, framing: Framing | None, crop: Box | None) -> None:
        self.spec = spec
        self.views: list[View] = []
        self._shaper, self._framing = Shaper(spec, crop), None if crop else framing
        self._every = max(1, round(spec.fps / _GLANCES_A_SECOND))
        self._fps, self._brief = spec.fps, max(2, math.ceil(BRIEF_SECONDS * spec.fps / self._every))
        self._held: deque[Shot] = deque()
        self._changes: deque[tuple[int, Changes]] = deque()
        self._thumbnails: list[tuple[int, Pixels]] = []

    def follow(
        self, frames: Iterable[Frame], likely: Callable[[Shot], None] | None = None
    ) -> Iterator[Shot]:
        """Each frame, once enough of what comes after it has been seen.

        A video of the model's own shape is seldom reframed, so `likely` gets its shots at once.
        """
        start, ahead = 0, _AHEAD_SECONDS * self._fps
        for shot in map(self._take, enumerate(frames)):
            if self._framing:
                self._held.append(shot)
                ahead = min(ahead, self._most_held(shot))
                if likely and shot.region == self._shaper.bounds:
                    likely(shot)
            else:
                yield shot
            if shot.number + 1 - start >= ahead:
                start = self._settle(start, latest=(start + shot.number) // 2 + 1)
                yield from self._release(start)
        while self.views and start <= shot.number:
            start = self._settle(start, latest=shot.number + 1)
            yield from self._release(start)

    def follow_live(self, frames: Iterable[Frame]) -> Iterator[Shot]:
        """Each frame at once. When the region changes, the last few come again before it."""
        every = self._every * math.ceil(_LIVE_EVERY_SECONDS * self._fps / self._every)
        for shot in map(self._take, enumerate(frames)):
            self._forget(shot.number - _PAST_SECONDS * self._fps)
            kept = shot.to_keep()
            if self._framing:
                self._held.append(kept)
            while len(self._held) > min(_LIVE_AGAIN_SECONDS * self._fps, self._most_held(kept)):
                self._held.popleft()
            if shot.number % every == 0:
                *earlier, (_, spot) = self._stays()
                self._forget(since := earlier[-1][0] if earlier else 0)
                again = [each for each in self._held if each.number >= since] or [shot]
                self._look(max(again[0].number, self.views[-1].first), spot)
                del self.views[:-1]
                if (region := self.views[-1].region) != shot.region:
                    yield from (each.at(region) for each in again[:-1])
            yield shot.at(self.views[-1].region)

    def measure(self, frames: Iterable[Frame]) -> list[Place]:
        """Where a training video's signing is in its centred region: all of it, then its parts."""
        for numbered in enumerate(islice(frames, math.ceil(_AHEAD_SECONDS * self._fps))):
            self._glance(*numbered)
        if not len(run := self._run()) or not (whole := locate(run)):
            return []
        parts = map(locate, np.array_split(run, max(1, len(run) // self._brief)))
        spots = [spot.without_strays() for spot in (whole, *parts) if spot]
        signed = [spot for spot in spots if spots[0].sweeps and spot.sweeps]
        return [self._place(spot, self._shaper.region) for spot in signed]

    def _take(self, numbered: tuple[int, Frame]) -> Shot:
        (number, frame), shaper = numbered, self._shaper
        if not number:
            shaper.begin(frame)
            self.views.append(View(0, shaper.region))
        shot = Shot(number, shaper, frame, self.views[-1].region)
        if self._framing and (smaller := shaper.reduce(frame)) is not frame:
            # The region seldom changes, and then the picture is just what it would have been.
            shot.pixels = shot.picture()
            shot.frame = frame = smaller
        if self._framing or shaper.region != shaper.bounds:
            self._glance(number, frame)
        return shot

    def _glance(self, number: int, frame: Frame) -> None:
        if number % self._every == 0:
            self._thumbnails.append((number, self._shaper.thumbnail(frame)))

    def _most_held(self, shot: Shot) -> float:
        return max(2, _AHEAD_BYTES / shot.frame.bytes)

    def _settle(self, start: int, latest: int) -> int:
        """Choose the region from `start` on, and say up to which frame it holds."""
        end, spot = next(stay for stay in self._stays() if stay[0] > start)
        self._look(start, spot)
        # Large frames leave room to see only a little ahead, so the stay's past counts too.
        self._forget(end if end <= latest else latest - _PAST_SECONDS * self._fps)
        return int(min(end, latest))

    def _release(self, end: int) -> Iterator[Shot]:
        while self._held and self._held[0].number < end:
            yield self._held.popleft().at(self.views[-1].region)

    def _forget(self, before: float) -> None:
        while self._changes and self._changes[0][0] < before:
            self._changes.popleft()

    def _run(self) -> Changes:
        """Comparing thumbnails in one go is quicker than doing it between frames."""
        for (_, before), (number, after) in pairwise(self._thumbnails):
            self._changes.append((number, changes(before, after)))
        del self._thumbnails[:-1]
        return np.array([each for _, each in self._changes])

    def _stays(self) -> list[tuple[float, Spot | None]]:
        """Each with the frame before which it ends."""
        if not len(run := self._run()):
            return [(math.inf, None)]
        numbers = [*(number for number, _ in self._changes), math.inf]
        return [(numbers[end], spot) for end, spot in stays(run, self._brief)]

    def _look(self, first: int, spot: Spot | None) -> None:
        last = self.views[-1]
        region = self._choose(spot, self._framing) if spot and self._framing else last.region
        view = View(first, region, spot is not None and self._outside(spot, region))
        if view[1:] != last[1:]:
            self.views[len(self.views) - (last.first == first) :] = [view]

    def _choose(self, spot: Spot, framing: Framing) -> Box:
        """The region stays, or else returns to the centre, if that frames a signer well enough."""
        spot, centre = spot.without_strays(), self._shaper.region
        signers = [spot]
        # Two hands can be as far apart as two people, unless no region could hold them both.
        if (halves := spot.halves()) and all(half.sweeps for half in halves):
            too_wide = framing.zoom(self._place(spot, centre)) > 1
            if halves[0].distance(halves[1]) > (1 if too_wide else 2.5):
                signers = [*halves]
        place, (_, _, width, height) = self._place(signers[0], centre), self._shaper.bounds
        if not signers[0].sweeps or (zoom := min(1, framing.zoom(place))) < 1 / _MOST_ZOOM:
            return self.views[-1].region
        for region in (self.views[-1].region, centre):
            if any(framing.allows(self._place(each, region)) for each in (spot, *signers)):
                return region
        wide, high = max(1, round(zoom * centre.width)), max(1, round(zoom * centre.height))
        x = round(centre.x + place.x * centre.width - framing.x * wide)
        y = round(centre.y + place.y * centre.height - framing.y * high)
        found = Box(min(max(0, x), width - wide), min(max(0, y), height - high), wide, high)
        # Where the picture's edge is in the way, no region is right, and it should not wander.
        return next((r for r in (self.views[-1].region, centre) if _alike(r, found)), found)

    def _in_thumbnail(self, region: Box) -> tuple[float, float, float, float]:
        bounds, (height, width) = self._shaper.bounds, self._thumbnails[-1][1].shape
        across, down = width / bounds.width, height / bounds.height
        x, y = region.x - bounds.x, region.y - bounds.y
        return x * across, y * down, region.width * across, region.height * down

    def _place(self, spot: Spot, region: Box) -> Place:
        x, y, width, height = self._in_thumbnail(region)
        seconds = spot.changes * self._every / self._fps
        return Place((spot.x - x) / width, (spot.y - y) / height, spot.size / height, seconds)

    def _outside(self, spot: Spot, region: Box) -> bool:
        x, y, width, height = self._in_thumbnail(region)
        counts = spot.weights**2
        inside = counts[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)]
        return bool(inside.sum() < (1 - _MOST_OUTSIDE) * counts.sum())


def _alike(one: Box, other: Box) -> bool:
    return all(abs(a - b) <= 0.1 * other.height for a, b in zip(one, other, strict=True))
