"""Where the signing is, from what changes between small grey pictures. It needs no network."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from signgloss.video.frame import Pixels

Changes = NDArray[np.uint8]
"""(height, width), or a run of those. A pixel has 1 if it changed, and 2 if shake cannot be why."""
_Moved = NDArray[np.bool_]
_Weights = NDArray[np.float32]

_NOTICEABLE = 10
_MOST_SHAKE = 4
_FEWEST_PIXELS, _FEWEST_CHANGES = 4, 4
_FEWEST_SWEPT = 24
_PERIODS = 5
_CELL = 8
_SPARSE = slice(None, None, 5)


def changes(before: Pixels, after: Pixels) -> Changes:
    """Without what the camera did: its shake, its noise and its exposure."""
    (height, width), (padded, shifts) = after.shape, _places(*after.shape)
    earlier, later = before.take(padded).astype(np.int16), after.astype(np.int16)
    differences = later[_SPARSE, _SPARSE].ravel() - earlier.take(shifts)
    misfits = np.minimum(abs(differences), 2 * _NOTICEABLE).sum(axis=1, dtype=np.int16)
    shift, unshifted = int(misfits.argmin()), len(shifts) // 2
    if misfits[shift] >= 0.8 * misfits[unshifted]:
        shift = unshifted
    y, x = divmod(shift, 2 * _MOST_SHAKE + 1)
    later -= np.sort(differences[shift])[shifts.shape[1] // 2]
    around = earlier[y : y + height + 2, x : x + width + 2]
    moved: Changes = (abs(later - around[1:-1, 1:-1]) > _NOTICEABLE).view(np.uint8)
    # A value that a neighbour had may be the camera's turning, or a shake of part of a pixel.
    beyond = np.maximum(later - _extreme(np.maximum, around), _extreme(np.minimum, around) - later)
    moved += (beyond > _NOTICEABLE).view(np.uint8)
    # What has just come into view, if only by part of a pixel, has nothing to be compared with.
    top, left = _MOST_SHAKE - y, _MOST_SHAKE - x
    moved[: 1 + max(0, top)] = moved[height - 1 + min(0, top) :] = 0
    moved[:, : 1 + max(0, left)] = moved[:, width - 1 + min(0, left) :] = 0
    is_cut = 2 * np.count_nonzero(moved > 1) > moved.size
    return np.zeros_like(moved) if is_cut else moved


@lru_cache(maxsize=8)
def _places(height: int, width: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Which pixels make a picture with a border, and which of those a sample at each shift."""
    padded = np.pad(np.arange(height * width).reshape(height, width), _MOST_SHAKE + 1, "edge")
    inner = np.arange(padded.size).reshape(padded.shape)[1:-1, 1:-1]
    shifts = sliding_window_view(inner, (height, width))[..., _SPARSE, _SPARSE]
    return padded, shifts.reshape((2 * _MOST_SHAKE + 1) ** 2, -1)


def _extreme(of: np.ufunc, values: NDArray[np.int16]) -> NDArray[np.int16]:
    """Of each three by three."""
    values = of(of(values[:-2], values[1:-1]), values[2:])
    return np.asarray(of(of(values[:, :-2], values[:, 1:-1]), values[:, 2:]))


class Spot(NamedTuple):
    """Movement that keeps to one place. Lengths are in pixels of the small pictures."""

    weights: _Weights
    """The root of how often each pixel changed."""
    swept: _Moved
    """Where something came or went, and did not only tremble."""
    x: float
    y: float
    size: float
    """The root of its mean squared distance from x and y."""
    changes: int
    """How many pictures it lasted, with its short holds."""

    @classmethod
    def of(cls, weights: _Weights, swept: _Moved, changes: int) -> Spot:
        (x, across), (y, down) = _moments(weights.sum(axis=0)), _moments(weights.sum(axis=1))
        return cls(weights, swept & (weights > 0), x, y, math.sqrt(across + down), changes)

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    @property
    def sweeps(self) -> bool:
        """Whether it fills its place. The outline of someone who holds still could be anything."""
        return bool(np.count_nonzero(self.swept) >= max(_FEWEST_SWEPT, self.size**2))

    def distance(self, other: Spot) -> float:
        """In their sizes, so that 1 is about where the two stop overlapping much."""
        return math.hypot(self.x - other.x, self.y - other.y) / (self.size + other.size)

    def halves(self) -> tuple[Spot, Spot] | None:
        """The two parts that lie furthest apart, the heavier first."""
        profiles = self.weights.sum(axis=1), self.weights.sum(axis=0)
        (gain, at), axis = max(
            (_parting(np.arange(len(p))[:, None], p), axis) for axis, p in enumerate(profiles)
        )
        if not gain:
            return None
        first = self.weights * (np.indices(self.weights.shape, sparse=True)[axis] < at)
        one, other = (Spot.of(w, self.swept, self.changes) for w in (first, self.weights - first))
        return (one, other) if one.weight > other.weight else (other, one)

    def without_strays(self) -> Spot:
        """A little movement far from the rest, such as a clock's, would pass for a wide signer."""
        if not (halves := self.halves()):
            return self
        most, rest = halves
        is_stray = 4 * rest.weight < self.weight and most.distance(rest) >= 1.3
        return most.without_strays() if is_stray else self


def locate(run: Changes) -> Spot | None:
    """The movement that comes back to the same place all through the run, as signing does."""
    return _locate(_of_people(run))


def _locate(run: Changes) -> Spot | None:
    counts = _counts(moved := run > 0)
    if len(active := np.flatnonzero(counts)) < _FEWEST_CHANGES:
        return None
    # Someone who walks past is in each place for one period or two.
    periods = np.array_split(active, min(_PERIODS, len(active)))
    sums = np.stack([moved[each].sum(axis=0, dtype=np.uint16) for each in periods])
    rows, columns = _usual(sums.sum(axis=2)), _usual(sums.sum(axis=1))
    if not len(rows) or not len(columns):
        return None
    margin = round(0.3 * max(np.ptp(rows), np.ptp(columns)))
    near = np.zeros(moved.shape[1:], bool)
    near[tuple(slice(max(0, n[0] - margin), n[-1] + margin + 1) for n in (rows, columns))] = True
    away = counts - _counts(moved & near) > 0.3 * np.maximum(counts, np.median(counts[active]))
    # One leap far beyond the others is a cut in the film.
    used = (counts > 0) & ~(away & (counts > 3 * np.quantile(counts[active], 0.9)))
    if (passing := _around(away, 1) == 3).any():
        # Just before and after being seen further away, they are close by.
        alone, moved = used & (_around(passing, 4) == 0), moved & near
        used = alone if 3 * alone.sum() > len(active) else used
    # The root lets the reach of the hands count for more than where they linger.
    weights = np.sqrt(moved[used].sum(axis=0, dtype=np.float32))
    lasted = int(np.count_nonzero(_around(used, 2)))
    return Spot.of(weights, run[used].max(axis=0) > 1, lasted) if weights.any() else None


def _around(flags: _Moved, reach: int) -> NDArray[np.intp]:
    """How many are set within reach of each."""
    return np.convolve(flags.astype(np.intp), np.ones(2 * reach + 1, np.intp))[reach:-reach]


def _usual(profiles: NDArray[np.integer]) -> NDArray[np.intp]:
    """The rows or columns that have movement in most periods."""
    usual = np.sort(profiles, axis=0)[(len(profiles) - 1) // 2]
    return np.flatnonzero(usual > max(0.1 * usual.max(), 0.03 * profiles.max()))


def stays(run: Changes, fewest: int) -> list[tuple[int, Spot | None]]:
    """Where each stay in one place ends, and its movement. None has fewer than `fewest` changes."""
    run = _of_people(run)
    moved = run[active := np.flatnonzero(_counts(run))] > 0
    across, down = (_moments_of_each(moved.sum(axis=axis, dtype=np.uint16)) for axis in (1, 2))
    track = np.column_stack([across[0], down[0], np.sqrt(across[1] + down[1])])
    cuts = [int(active[at - 1] + active[at] + 1) // 2 for at in _steps(track, fewest)]
    found: list[_Stay] = []
    for start, end in pairwise([0, *cuts, len(run)]):
        stay = _Stay.of(run, start, end)
        while found and not _has_moved(found[-1], stay, fewest):
            stay = _Stay.of(run, found.pop().start, end)
        found.append(stay)
    return [(stay.end, stay.spot) for stay in found]


class _Stay(NamedTuple):
    start: int
    end: int
    spot: Spot | None
    rates: _Weights
    """How often each pixel moved, while any did."""

    @classmethod
    def of(cls, run: Changes, start: int, end: int) -> _Stay:
        part = run[start:end]
        # Leaving a place changes it once.
        again = ((part > 0).sum(axis=0, dtype=np.float32) - 1).clip(0)
        rates = again / max(1, np.count_nonzero(_counts(part)))
        return cls(start, end, _locate(part), rates)


def _has_moved(before: _Stay, after: _Stay, fewest: int) -> bool:
    one, other = before.spot, after.spot
    if not one or not other:
        return False
    # A few signs in a row may be small ones, so coming closer takes longer to show.
    if min(one.changes, other.changes) >= 3 * fewest and abs(math.log(one.size / other.size)) > 0.5:
        return True
    # While someone else passes or waves, the signer's place is not left empty.
    return one.distance(other) > 0.7 and all(
        (elsewhere.rates * spot.weights).sum() < 0.2 * (there.rates * spot.weights).sum()
        for spot, there, elsewhere in ((one, before, after), (other, after, before))
    )


def _steps(track: NDArray[np.float64], fewest: int) -> list[int]:
    """Where x, y and size jump, by binary segmentation."""
    if len(track) < 2 * fewest:
        return []
    _, at = _parting(track, np.ones(len(track), np.float32), fewest)
    if np.linalg.norm(track[:at].mean(0) - track[at:].mean(0)) < 0.6 * track[:, 2].mean():
        return []
    return [*_steps(track[:at], fewest), at, *(at + n for n in _steps(track[at:], fewest))]


def _parting(values: NDArray[np.number], weights: _Weights, fewest: int = 1) -> tuple[float, int]:
    """The cut that explains most of the variance of (n, d) values: how much, and where."""
    count, sums = np.cumsum(weights, dtype=float), np.cumsum(values * weights[:, None], axis=0)
    excess = sums - count[:, None] * sums[-1] / count[-1]
    both = count * (count[-1] - count)
    gains = (excess**2).sum(axis=1) / np.where(both > 1e-4 * count[-1] ** 2, both, np.inf)
    gains[: fewest - 1] = gains[len(gains) - fewest :] = 0
    return float(gains.max()), int(gains.argmax()) + 1


def _of_people(run: Changes) -> Changes:
    """Without a hand-held camera's part, or a ticker's."""
    moved, surely = run > 0, run > 1
    often, often_surely = (each.sum(axis=0, dtype=np.uint16) / len(run) for each in (moved, surely))
    # Shake keeps stirring edges all over the picture, and never by much.
    stirred = (_cells(often) > 0.2) & (_cells(often_surely) < 0.25 * _cells(often))
    if stirred.mean() > 0.25:
        moved = surely
    # A ticker is a thin band that keeps changing over most of the picture's width.
    busy, height = (often > max(0.3, 1 / len(run))).mean(axis=1), len(often)
    edges = np.flatnonzero(np.diff(busy > 0.7, prepend=False, append=False)).reshape(-1, 2)
    for top, bottom in edges:
        beside = [busy[row] for row in (top - 4, bottom + 3) if 0 <= row < height]
        if bottom - top <= height / 5 and max(beside, default=0) < 0.6 * busy[top:bottom].max():
            moved[:, max(0, top - 3) : bottom + 3] = False
    return run * moved


def _cells(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The largest in each."""
    for axis, side in enumerate(values.shape):
        values = np.maximum.reduceat(values, range(0, side, _CELL), axis)
    return values


def _counts(moved: _Moved | Changes) -> NDArray[np.intp]:
    """How many pixels moved in each picture, or 0 for next to none."""
    counts = np.array([np.count_nonzero(each) for each in moved], np.intp)
    return np.where(counts < _FEWEST_PIXELS, 0, counts)


def _moments(profile: _Weights) -> tuple[float, float]:
    mean, variance = _moments_of_each(profile[None])
    return float(mean[0]), float(variance[0])


def _moments_of_each(profiles: NDArray[np.number]) -> NDArray[np.float64]:
    """Means and variances. A pixel has a width, so no variance is 0."""
    places, totals = np.arange(profiles.shape[1]) + 0.5, profiles.sum(axis=1)
    means = profiles @ places / totals
    return np.stack([means, profiles @ places**2 / totals - means**2 + 1 / 12])
