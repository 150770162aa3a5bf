"""How far to trust an answer, by the curves and limits that export fitted on dev."""

import math
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

_SUREST = 1 - 1e-4


def log_odds(probability: float) -> float:
    """Bounded, because a network's last digits before certainty mean nothing."""
    bounded = min(max(probability, 1e-30), _SUREST)
    return math.log(bounded / (1 - bounded))


class Curve(BaseModel):
    """Platt scaling under a ceiling, which stands for the errors that look like right answers."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    slope: float = Field(gt=0)
    offset: float
    ceiling: float = Field(gt=0, le=1)

    def __call__(self, probability: float) -> float:
        scaled = self.slope * log_odds(probability) + self.offset
        return self.ceiling * (1 + math.tanh(scaled / 2)) / 2


class Calibration(BaseModel):
    """From the network's probabilities to how often such an answer was right on dev."""

    model_config = ConfigDict(frozen=True)

    gloss: Curve
    sentence: Curve
    least_confidence: float = Field(description="Without `Doubt`, less is uncertain.")


class Doubt(BaseModel):
    """The limits past which a gloss is uncertain. Few of dev's right answers pass any."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    surprise: float = Field(0.1, gt=0, description="Minus a sentence's score, for each gloss.")
    dissent: float = Field(0.35, gt=0, description="Of a second reading of the same features.")
    unexplained: float = Field(1.4, gt=0, description="Movement between two glosses, in glosses.")


def sentence_confidences(
    scores: Sequence[float], calibration: Calibration | None, sentences: float
) -> list[float]:
    """For candidates, best first, of a video as long as `sentences` training sentences."""
    confidences, left = [], 1.0
    for score in scores:
        each = math.exp(score / sentences)
        each = calibration.sentence(each) if calibration else each
        # Only one candidate can be right, which a curve for one at a time does not know.
        confidences.append(min(left, each**sentences))
        left -= confidences[-1]
    return confidences


def is_doubtful(score: float, calibration: Calibration | None, sentences: float) -> bool:
    """Judged a sentence at a time, or length alone would make every long video uncertain."""
    (each,) = sentence_confidences([score / sentences], calibration, 1)
    return each < (calibration.least_confidence if calibration else 0.5)
