"""How a model's training videos frame the signing, and the region that frames another video so."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

BRIEF_SECONDS = 2.4
# Cuts and transitions make a corpus's sentences more alike in size than real signing is.
_LEAST_SLACK = 0.08, 0.08, 0.45
_ONE_CAMERA_SLACK = 0.2, 0.2, 0.45

_Slack = tuple[float, float, float]


class Place(NamedTuple):
    """Of some signing in a region: shares of its width and height, and a size in its heights."""

    x: float
    y: float
    size: float
    seconds: float
    """Of movement that this was measured on."""


class Framing(BaseModel):
    """The usual `Place`, and how far from it the training videos go."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    x: float
    y: float
    size: float = Field(gt=0)
    seconds: float = Field(gt=0)
    slack: _Slack = Field(description="In x, in y and in the log of size.")
    brief_slack: _Slack = Field(description="For a sign or two, which may be small and anywhere.")

    @classmethod
    def of(cls, videos: Sequence[Sequence[Place]]) -> Self:
        """Each video has the place of the whole, and then that of each brief part."""
        wholes = np.array([_coordinates(whole) for whole, *_ in videos])
        usual = np.median(wholes, axis=0)
        # Three standard deviations, by a measure that a few odd videos do not move.
        slack = np.maximum(3 / 1.28 * np.quantile(abs(wholes - usual), 0.8, axis=0), _LEAST_SLACK)
        within = [_coordinates(p) - _coordinates(video[0]) for video in videos for p in video]
        return cls(
            x=round(usual[0], 3),
            y=round(usual[1], 3),
            size=round(math.exp(usual[2]), 4),
            seconds=round(median(whole.seconds for whole, *_ in videos), 2),
            slack=tuple(slack.round(3)),
            brief_slack=tuple((slack + np.quantile(np.abs(within), 0.99, axis=0)).round(3)),
        )

    @classmethod
    def of_one_camera(cls, videos: Sequence[Sequence[Place]]) -> Self:
        """What to bring a corpus to, so that its cameras' differences are not learnt as usual."""
        # A region can make a signer larger but not smaller, so the closer cameras are the model.
        close = np.quantile([whole.size for whole, *_ in videos], 0.8)
        least = close / math.exp(_ONE_CAMERA_SLACK[2])
        found = cls.of([video for video in videos if video[0].size > least])
        excess = np.subtract(found.slack, _ONE_CAMERA_SLACK).clip(0)
        names = "slack", "brief_slack"
        tighter = {name: tuple((getattr(found, name) - excess).round(3).tolist()) for name in names}
        return found.model_copy(update=tighter)

    def allows(self, place: Place) -> bool:
        apart = abs(_coordinates(place) - (self.x, self.y, math.log(self.size)))
        # A small movement can be anywhere within a usual one.
        apart[:2] -= max(0, self.size - place.size) / 2
        return bool((apart <= self._slack_for(place.seconds)).all())

    def zoom(self, place: Place) -> float:
        """What to multiply the region's sides by. A size that chance explains is left alone."""
        zoom = place.size / self.size
        return zoom if abs(math.log(zoom)) > self._slack_for(place.seconds)[2] / 2 else 1

    def _slack_for(self, seconds: float) -> NDArray[np.float64]:
        ends = -1 / BRIEF_SECONDS, -1 / max(self.seconds, 1.25 * BRIEF_SECONDS)
        briefness = float(np.interp(-1 / seconds, ends, (1, 0)))
        return np.add(self.slack, briefness * np.subtract(self.brief_slack, self.slack))


def _coordinates(place: Place) -> NDArray[np.float64]:
    return np.array([place.x, place.y, math.log(place.size)])
