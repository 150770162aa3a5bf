"""MediaPipe's networks, each as a function from a square of the picture to places in it.

The anchors and the rules for framing are those that the networks were trained with (Zhang et al.
2020, "MediaPipe Hands"; Bazarevsky et al. 2020, "BlazePose").
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from signgloss.errors import ModelError
from signgloss.machine import usable_cores
from signgloss.model.engine.runtime import Graph, Hardware
from signgloss.model.features.hands.picture import Picture, Places, Square
from signgloss.model.search.beam import Floats

FACE, POSE, PALM = "face-detector.onnx", "pose-landmarks.onnx", "palm-detector.onnx"
RECROP, HAND = "hand-recrop.onnx", "hand-landmarks.onnx"
GRAPHS = FACE, POSE, PALM, RECROP, HAND

LEFT, RIGHT = SIDES = 0, 1
# The palm and the lower joints, which frame a hand alike whether it is open or shut.
_FRAMING = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


@dataclass(frozen=True)
class Hand:
    score: float
    fit: float
    """The probability that it is the hand, left or right, that was looked for."""
    places: Places
    depths: Floats
    world: Floats

    @cached_property
    def square(self) -> Square:
        """Where the landmark network reads this hand best."""
        wrist, index, middle, ring = self.places[[0, 5, 9, 13]].tolist()
        turn = Square.pointing(0, (index + 2 * middle + ring) / 4 - wrist, 1).across
        upright = self.places[_FRAMING] / turn
        low = complex(upright.real.min(), upright.imag.min())
        size = complex(upright.real.max(), upright.imag.max()) - low
        centre = low + size / 2 - 0.1j * size.imag
        return Square(centre * turn, 2 * max(size.real, size.imag, 1e-3) * turn)


@dataclass(frozen=True, slots=True)
class Pose:
    """BlazePose's 33 points, then two that frame the body."""

    score: float
    places: Places
    visibility: Floats

    @property
    def square(self) -> Square:
        hips, top = self.places[33:35].tolist()
        return Square.pointing(hips, top - hips, 2.5 * abs(top - hips))

    @property
    def shoulders(self) -> float:
        """Their width, or about what it would be if a turned signer faced the camera."""
        return max(float(abs(self.places[11] - self.places[12])), self.square.side / 8)

    def wrist(self, side: int) -> complex:
        return complex(self.places[15 + side])

    def knuckles(self, side: int) -> complex:
        return complex(self.places[17 + side] + 2 * self.places[19 + side]) / 3

    def hangs(self, side: int) -> bool:
        """Whether an arm hangs at rest: straight down, to the hips or nearly."""
        shoulder, hip = self.places[11 + side].imag, self.places[23 + side].imag
        forearm = self.knuckles(side) - self.places[13 + side]
        low = self.knuckles(side).imag > shoulder + 0.9 * (hip - shoulder)
        return bool(low and forearm.imag > 1.5 * abs(forearm.real))

    def gap(self, side: int, hand: Hand) -> float:
        """How far a hand is from the end of this side's arm, in shoulder widths."""
        gaps = abs(hand.places[[0, 9]] - [self.wrist(side), self.knuckles(side)])
        return float(gaps.mean()) / self.shoulders


@dataclass(frozen=True, slots=True)
class Detection:
    score: float
    centre: complex
    size: float
    places: Places


@dataclass(frozen=True)
class Started[Found]:
    work: Callable[[], Found]
    future: Future[Found]

    def result(self) -> Found:
        """If no thread has been free for it, it is done here."""
        return self.work() if self.future.cancel() else self.future.result()


class Networks:
    """Loaded once, and shared by any number of trackers and threads."""

    def __init__(self, files: Mapping[str, Path | bytes], device: Hardware) -> None:
        if missing := [name for name in GRAPHS if name not in files]:
            raise ModelError(f"the model lacks its landmark networks: {', '.join(missing)}")
        # The pose is read in the background, while the others are waited for.
        threads = dict.fromkeys(GRAPHS, min(2, usable_cores())) | {POSE: 1}
        self._graphs = {name: Graph(files[name], device, threads=threads[name]) for name in GRAPHS}
        self._pool = ThreadPoolExecutor(usable_cores(), "signgloss-landmarks")

    def start[Found](self, work: Callable[[], Found]) -> Started[Found]:
        """One small network does not keep two cores busy, so another runs beside it."""
        return Started(work, self._pool.submit(work))

    def each[Found](self, work: Callable[[int], Found], sides: Sequence[int]) -> list[Found]:
        """What `work` gives for each of the sides, which must not depend on each other."""
        others = [self.start(partial(work, side)) for side in sides[1:]]
        return [*map(work, sides[:1]), *(each.result() for each in others)]

    def faces(self, picture: Picture, square: Square) -> list[Detection]:
        """The places are the right and left eye, nose, mouth, and right and left ear."""
        boxes = self._run(FACE, 2 * picture.cut(square, 128) - 1)
        return _detections(boxes, square, 128, least=0.7)

    def palms(self, picture: Picture, square: Square) -> list[Square]:
        """The square of each palm's hand, likeliest first."""
        boxes = self._run(PALM, picture.cut(square, 192))
        squares = []
        # Unlikely palms are worth a look, since the landmark network checks each.
        for palm in _detections(boxes, square, 192, least=0.2):
            up = complex(palm.places[2] - palm.places[0])
            squares.append(Square.pointing(palm.centre, up, 2.6 * palm.size).raised(0.5 / 2.6))
        return squares

    def pose(self, picture: Picture, square: Square) -> Pose:
        values, score = np.split(self._run(POSE, picture.cut(square, 256)), [195])
        points = values.reshape(-1, 5)[:35]
        return Pose(score.item(), square.places(points / 256), _sigmoid(points[:, 3]))

    def recrop(self, picture: Picture, rough: Square, side: int) -> Square:
        """A hand's square, from the rough one that a pose gives."""
        rough = replace(rough, mirrored=side == LEFT)
        values = self._run(RECROP, picture.cut(rough, 256))
        centre, below = rough.places(values.reshape(2, 2) / 256).tolist()
        return Square.pointing(centre, centre - below, 2 * abs(centre - below)).raised(0.1)

    def hand(self, picture: Picture, square: Square, side: int) -> Hand:
        """A left hand is read in a mirror, so that a mirrored video gives mirrored points."""
        square = replace(square, mirrored=side == LEFT)
        output = self._run(HAND, picture.cut(square, 224, fine=True))
        values, score, handedness, metres = np.split(output, [63, 64, 65])
        points, world = values.reshape(21, 3) / 224, metres.reshape(21, 3)
        axes = Square(0, square.across / square.side, square.mirrored)
        turned = axes.places(world + 0.5)
        world = np.column_stack([turned.real, turned.imag, world[:, 2]]).astype(np.float32)
        depths = (points[:, 2] * square.side / 0.4).astype(np.float32)
        return Hand(score.item(), handedness.item(), square.places(points), depths, world)

    def _run(self, name: str, picture: Floats) -> Floats:
        output: Floats = self._graphs[name](picture[None])[0]
        return output


def _detections(boxes: Floats, square: Square, side: int, least: float) -> list[Detection]:
    """Those with a score of at least `least`, and those that overlap blended into one.

    A row of `boxes` is a centre, a size and some points, in pixels from its anchor, then a logit.
    """
    likely = np.flatnonzero(_sigmoid(boxes[:, -1]) >= least)
    scores, values = _sigmoid(boxes[likely, -1]), boxes[likely, :-1] / side
    sizes = values[:, 2:4].max(axis=1) * square.side
    points = np.delete(values, [2, 3], axis=1).reshape(len(likely), boxes.shape[1] // 2 - 1, 2)
    places = square.places(points + _anchors(side)[likely, None])
    found, left = [], sizes > 0
    while left.any():
        best = (scores * left).argmax()
        same = left & (abs(places[:, 0] - places[best, 0]) < sizes[best] / 2)
        weights = scores[same] / scores[same].sum()
        mean, size = weights @ places[same], float(weights @ sizes[same])
        found.append(Detection(float(scores[best]), complex(mean[0]), size, mean[1:]))
        left &= ~same
    return found


@cache
def _anchors(side: int) -> Floats:
    """(anchors, 2). Both detectors have two in each cell of 8 pixels, and six in each of 16."""
    layers = []
    for cells, count in (side // 8, 2), (side // 16, 6):
        y, x = (np.indices((cells, cells)).reshape(2, -1) + 0.5) / cells
        layers.append(np.column_stack([x, y]).repeat(count, axis=0))
    return np.concatenate(layers, dtype=np.float32)


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)
