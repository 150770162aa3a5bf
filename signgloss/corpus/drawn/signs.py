"""The made-up signs, and how a sentence of them moves."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

Shape = Literal["fist", "open", "point", "vee"]


class Hand(NamedTuple):
    """From the middle of the chest, in picture widths: x away from the body's axis, y down."""

    x: float
    y: float
    shape: Shape = "fist"


Pose = tuple[Hand, Hand]
"""The leading hand, then the other."""

_RESTING = Hand(0.2, 0.36)
REST: Pose = (_RESTING, _RESTING)


def _swing(phase: float, times: float = 1) -> float:
    return math.sin(2 * math.pi * times * phase)


def _both(hand: Hand) -> Pose:
    return hand, hand


# Each maps how far the sign has got, from 0 to 1, to a pose.
SIGNS: dict[str, Callable[[float], Pose]] = {
    "CIRCLE": lambda t: (Hand(0.1 + 0.1 * _swing(t), 0.1 * _swing(t + 0.25), "point"), _RESTING),
    "CLAP": lambda t: _both(Hand(0.05 + 0.14 * (1 - t), 0.08, "open")),
    "CROSS": lambda t: _both(Hand(0.04 - 0.18 * t, 0.04 - 0.08 * t)),
    "DROP": lambda t: (Hand(0.03, -0.1 + 0.24 * t), Hand(-0.02, 0.24, "open")),
    "PEEK": lambda t: (Hand(0.03 + 0.14 * t, -0.24, "vee"), _RESTING),
    "RISE": lambda t: _both(Hand(0.26, 0.08 - 0.3 * t, "point")),
    "SNIP": lambda t: _both(Hand(0.1 + 0.18 * t, 0.14, "vee")),
    "WAVE": lambda t: (Hand(0.28 + 0.05 * _swing(t, 1.5), -0.2, "open"), _RESTING),
}


def _between(start: Pose, end: Pose, share: float) -> Pose:
    lead, other = (
        Hand(a.x + share * (b.x - a.x), a.y + share * (b.y - a.y), (b if share > 0.5 else a).shape)
        for a, b in zip(start, end, strict=True)
    )
    return lead, other


def perform(glosses: Sequence[str], fps: float, rng: random.Random) -> list[Pose]:
    """A pose for each frame: from rest, through the signs with the odd pause, and back."""
    pace = fps * rng.uniform(0.85, 1.15)
    poses = [REST]

    def move_to(target: Pose) -> None:
        start, frames = poses[-1], max(2, round(0.25 * pace))
        poses.extend(_between(start, target, (at + 1) / frames) for at in range(frames))

    def rest(seconds: float) -> None:
        move_to(REST)
        poses.extend([REST] * round(seconds * pace))

    if not glosses or rng.random() < 0.15:
        rest(rng.uniform(1, 4))
    for index, gloss in enumerate(glosses):
        if index and rng.random() < 0.08:
            rest(rng.uniform(0.3, 2.5))
        elif index and gloss == glosses[index - 1]:
            # The hands sink between two takes of one sign, or there would be no telling them apart.
            move_to(_between(poses[-1], REST, 0.7))
        move_to(SIGNS[gloss](0))
        frames = round(rng.uniform(0.7, 1) * pace)
        poses.extend(SIGNS[gloss]((at + 1) / frames) for at in range(frames))
    rest(rng.uniform(1, 3) if rng.random() < 0.15 else 0)
    return poses
