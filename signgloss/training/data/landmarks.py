"""The hands front end in training.

Landmarks are kept with the nose at the origin, the shoulders one unit wide, and the busier hand on
the right. The frame encoder cannot tell, and clips from any cameras can then be joined.
"""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from signgloss.corpus.manifest import Sentence
from signgloss.model.engine.probe import FRAMES
from signgloss.model.features.hands import layout
from signgloss.model.features.hands.layout import BODY, BODY_FOUND, HANDS, LEFT, RIGHT, WIDTH
from signgloss.model.search.beam import Floats
from signgloss.training.data.cache import InputCache, LandmarkCache
from signgloss.training.data.scenes import SCENE_FRAMES
from signgloss.training.hand_encoder import KNUCKLES, WRIST
from signgloss.training.landmarks.pretrained import landmark_files
from signgloss.training.landmarks.store import landmarks_of
from signgloss.training.recipe import Augmentation
from signgloss.video import LandmarkSpec

# In shoulder widths: a palm's length, and how far below the nose a hand leaves the picture.
_PALM, _OUT_OF_VIEW = 0.27, 2.1
# A sign is where the hand is no further than this below its usual height.
_SIGNING_DEPTH = 0.45
_ANOTHER_PLACE = 0.45
_PAIRS = [layout.EYES, layout.EARS, layout.MOUTH, layout.SHOULDERS]
_PAIRS += [layout.ELBOWS, layout.WRISTS, layout.HIPS]
_MIRRORED_BODY = [layout.NOSE, *(point for left, right in _PAIRS for point in (right, left))]


class Landmarks:
    frames_stand_alone = False

    def __init__(self, spec: LandmarkSpec) -> None:
        self.spec = spec

    def open_cache(self, folder: Path) -> InputCache:
        return LandmarkCache(folder / "landmarks")

    def read(self, sentence: Sentence) -> Iterator[Floats]:
        yield from _centred(landmarks_of(sentence, self.spec.fps))

    def plain(self, inputs: Tensor) -> Tensor:
        return _with_last_frame(inputs, [len(inputs)])

    def augment(self, videos: Sequence[Tensor], how: Augmentation) -> Tensor:
        lengths = [len(video) for video in videos]
        rows = _vary(torch.cat([*videos]).cpu(), torch.tensor(lengths), how)
        return _with_last_frame(rows, lengths).to(videos[0].device)

    def signing(self, cache: InputCache, video: str) -> range:
        rows = cache.read(video, range(cache.length(video))).numpy()
        found, height = rows[:, RIGHT.score] > 0, _points(rows, RIGHT.points)[:, 9, 1]
        if not found.any():
            return range(0)
        if rows[:, BODY_FOUND].any():
            found &= height < np.quantile(height[found], 0.3) + _SIGNING_DEPTH
        first, last = np.flatnonzero(found)[[0, -1]].tolist()
        return range(first, last + 1)

    def transition(self, last: Tensor, first: Tensor, repeat: bool, rng: random.Random) -> Tensor:
        """The hands glide from one place and shape to the next, or come into view from below."""
        ends = np.stack([last.numpy(), first.numpy()])
        if ends.shape[1] != WIDTH:  # Cached features.
            return torch.lerp(last, first, 0.5)[None]
        for hand in HANDS:
            if (found := ends[:, hand.score] > 0).sum() == 1:
                absent, points = found.argmin(), _points(ends, hand.points)
                points[absent] = points[1 - absent]
                points[absent, :, 1] += max(0, _OUT_OF_VIEW - points[absent, 9, 1])
                ends[absent, hand.score] = 1
        if ends[:, BODY_FOUND].sum() == 1:
            ends[:, BODY_FOUND:] = ends[ends[:, BODY_FOUND].argmax(), BODY_FOUND:]
        seconds = rng.uniform(0.3, 0.8) if repeat else rng.uniform(0.05, 0.6)
        phase = np.linspace(
            0, math.pi, 2 + max(1 + repeat, round(seconds * self.spec.fps)), dtype=np.float32
        )[1:-1, None]
        rows = ends[0] + (1 - np.cos(phase)) / 2 * (ends[1] - ends[0])
        if repeat or rng.random() < 0.5:
            _relax(rows, np.sin(phase) * np.float32(rng.uniform(0.5 if repeat else 0.1, 1)), rng)
        return torch.from_numpy(rows)

    def empty_scene(self, footage: Tensor, rng: random.Random) -> Tensor:
        """An empty room, a signer with no hand in view, or one whose hands rest low."""
        rows = np.zeros((SCENE_FRAMES, WIDTH), np.float32)
        seen, kind = rng.choice(footage.numpy()), rng.randrange(4)
        if kind:
            rows[:, BODY_FOUND:] = seen[BODY_FOUND:]
        if kind > 1 and seen[BODY_FOUND] and seen[RIGHT.score]:
            shape = seen[RIGHT.points].reshape(21, 3)
            place = [rng.uniform(-0.7, 0), rng.uniform(1.45, _OUT_OF_VIEW), shape[9, 2]]
            rows[:, RIGHT.score] = 1
            rows[:, RIGHT.points] = (shape - shape[9] + place).ravel()
            if kind > 2:
                rows[:, : RIGHT.score] = _mirrored(rows)[:, : RIGHT.score]
        return torch.from_numpy(rows)

    def unknown_sign(self, signs: Sequence[Tensor], rng: random.Random) -> Tensor:
        """The first one's movement, with another's hand far from its place, or a new handshape."""
        rows, *others = (sign.numpy()[sign[:, RIGHT.score] > 0] for sign in signs)
        points = _points(rows, RIGHT.points)
        hands = [
            _points(each[np.arange(len(rows)) * len(each) // len(rows)], RIGHT.points)
            for each in others
        ]
        palms, hand = points[:, 9:10].copy(), hands[0] - hands[0][:, 9:10]
        moved = np.linalg.norm((palms - hands[0][:, 9:10]).mean(0)[0, :2]) > _ANOTHER_PLACE
        if not (moved and rows[:, BODY_FOUND].all() and rng.random() < 0.7):
            for finger in range(1, 21, 4):
                donor = rng.choice(hands)
                donor = _turned_to(hand, donor - donor[:, 9:10])
                hand[:, finger + 1 : finger + 4] = (
                    donor - donor[:, finger, None] + hand[:, finger, None]
                )[:, finger + 1 : finger + 4]
            axis = torch.tensor([[rng.gauss(0, 0.45) for _ in range(3)] for _ in range(3)])
            hand = hand @ torch.linalg.matrix_exp(axis - axis.T).numpy()
        points[:] = palms + hand
        if rng.random() < 0.2 and not rows[:, LEFT.score].any():
            rows[:, : RIGHT.score] = _mirrored(rows)[:, : RIGHT.score]
        return torch.from_numpy(rows)

    def made_up(self) -> Floats:
        return np.random.default_rng(0).random((FRAMES, 2, WIDTH), np.float32)

    def files(self) -> dict[str, bytes]:
        return landmark_files()


def shows_hands(rows: Floats) -> bool:
    return bool(rows[:, [hand.score for hand in HANDS]].any())


def _points[Rows: (Floats, Tensor)](rows: Rows, columns: slice) -> Rows:
    """(frames, points, 3), as a view."""
    return rows[:, columns].reshape(len(rows), -1, 3)


def _with_last_frame(rows: Tensor, lengths: list[int]) -> Tensor:
    before, starts = torch.arange(len(rows)) - 1, torch.tensor([0, *lengths[:-1]]).cumsum(0)
    before[starts] = starts
    return torch.stack([rows, rows[before]], 1)


def _mirrored(rows: Floats) -> Floats:
    mirrored = rows.copy()
    for own, other in (HANDS, HANDS[::-1]):
        mirrored[:, own.score] = rows[:, other.score]
        _points(mirrored, own.points)[:] = _points(rows, other.points) * [-1, 1, 1]
    _points(mirrored, BODY)[:] = _points(rows, BODY)[:, _MIRRORED_BODY] * [-1, 1, 1]
    return mirrored


def _centred(rows: Floats) -> Floats:
    rows, found = rows.copy(), [rows[:, hand.score] > 0 for hand in HANDS]
    hands, body = [_points(rows, hand.points) for hand in HANDS], _points(rows, BODY)[..., :2]
    seen = np.concatenate([points[at] for points, at in zip(hands, found, strict=True)])
    if (in_view := rows[:, BODY_FOUND] > 0).any():
        left, right = (body[in_view, at] for at in layout.SHOULDERS)
        origin = np.median(body[in_view, layout.NOSE], axis=0)
        unit = np.median(np.linalg.norm(left - right, axis=1))
    elif len(seen):
        origin = np.median(seen[:, 9, :2], axis=0)
        unit = np.median(np.linalg.norm(seen[:, 9] - seen[:, 0], axis=1)) / _PALM
    else:
        return rows
    for points in (*hands, body):
        points[..., :2] -= origin
        points /= max(unit, 1e-6)
    left, right = (
        (_OUT_OF_VIEW + 1 - p[at, 9, 1]).sum() for p, at in zip(hands, found, strict=True)
    )
    return _mirrored(rows) if left > right else rows


def _turned_to(hand: Floats, other: Floats) -> Floats:
    """`other`, with its palm laid on that of `hand` (Kabsch, 1976). Both are centred."""
    palm = [WRIST, *KNUCKLES]
    left, _, right = np.linalg.svd(other[:, palm].mT @ hand[:, palm])
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[:, None]
    turned: Floats = other @ left @ right
    return turned


def _relax(rows: Floats, amount: Floats, rng: random.Random) -> None:
    """Between signs, the hands loosen towards half open, and dip or swing aside."""
    swing = [rng.gauss(0, 0.12), rng.gauss(0.08, 0.12), 0]
    for hand in HANDS:
        points = _points(rows, hand.points)
        fingers = points[:, 5:].reshape(len(rows), 4, 4, 3)
        along = fingers[:, :, :1] - points[:, None, None, 0]
        loose = fingers[:, :, :1] + along * np.array([0, 0.3, 0.4, 0.45])[:, None]
        points[:, 5:] += (amount[..., None, None] * (loose - fingers)).reshape(-1, 16, 3)
        points += amount[..., None] * swing


def _vary(rows: Tensor, lengths: Tensor, how: Augmentation) -> Tensor:
    """Other builds, habits and cameras, and the tracker's own faults. One draw covers a video."""
    video = torch.repeat_interleave(lengths)

    def drawn(spread: float, *shape: int) -> Tensor:
        return (spread * torch.randn(len(lengths), *shape))[video]

    def chance(probability: float) -> Tensor:
        return (torch.rand(len(lengths)) < probability)[video]

    # Most videos keep the detail that parts two fists; a few stand in for a very different signer.
    strength = (0.6 * torch.randn(len(lengths), 1, 1)).exp().clamp(max=3)
    turn = torch.randn(len(lengths), 3, 3) * strength * math.radians(how.rotate) / math.sqrt(8)
    stretch = 1 + how.zoom / 2 * torch.randn(len(lengths), 1, 3)
    view = (torch.linalg.matrix_exp(turn - turn.mT) * stretch)[video]
    reach, shift = 1 + drawn(how.zoom / 2, 1, 2), drawn(how.zoom / 3, 1, 2)
    # A resting hand in view, with any shape, must not change a one-handed sign.
    resting = chance(0.2) & (rows[:, LEFT.score] == 0) & (rows[:, RIGHT.score] > 0)
    shapes = _points(rows, RIGHT.points)[torch.randint(len(rows), (len(lengths),))][video]
    place = torch.tensor([0.3, 1.4, 0]) + drawn(0.3, 1, 3) * torch.tensor([1, 1, 0])
    _points(rows, LEFT.points)[resting] = (
        (shapes - shapes[:, 9:10]) * torch.tensor([-1, 1, 1]) + place
    )[resting]
    rows[:, LEFT.score] += resting & (shapes[:, 0] != shapes[:, 9]).any(1)
    for hand, side in zip(HANDS, (-1, 1), strict=True):
        at = rows[:, hand.score].nonzero()[:, 0]
        points = _points(rows, hand.points)[at]
        palm, mirror = points[:, 9:10].clone(), torch.tensor([side, 1, 1])
        points = ((points - palm) * mirror) @ view[at] * mirror
        noise = (drawn(1, 21, 3) * strength[video])[at] + torch.randn_like(points) * drawn(
            0.5, 1, 1
        )[at]
        palm[..., :2] = palm[..., :2] * reach[at] + shift[at]
        _points(rows, hand.points)[at] = palm + points + how.warp * _PALM * noise
        rows[:, hand.score] *= torch.rand(len(rows)) > 0.1 * chance(0.3)
    rows[:, BODY_FOUND] *= ~chance(0.08)
    return rows
