"""Choosing on dev how few frames the cascade may encode."""

from collections.abc import Callable

from signgloss.evaluation.statistics import loses_accuracy
from signgloss.evaluation.wer import Counts
from signgloss.model.features.cascade import Cascade
from signgloss.progress import track
from signgloss.training.export.dev_set import DevSet

STRIDES = [(2, 1), (4, 2, 1), (6, 3, 1), (8, 4, 2, 1)]
CONFIDENCES = (0.995, 0.98, 0.95, 0.9, 0.8)

# With fewer, the three words that may be lost are too large a part of dev.
_FEWEST_WORDS = 200
# Above this share, the extra passes cost about what the skipped frames save.
_MOST_ENCODED = 0.8


def fit_cascade(
    exact: Counts, through: Callable[[Cascade], DevSet], gloss_frames: float
) -> Cascade | None:
    """The thriftiest one that keeps the accuracy of `exact`, which encoded every frame."""
    if exact.words < _FEWEST_WORDS:
        return None
    best, least = None, _MOST_ENCODED
    # The first pass sees a usual sign twice, since one that it misses leaves no doubt behind.
    allowed = [strides for strides in STRIDES if 2 * strides[0] <= gloss_frames]
    for strides in track(allowed, "fitting the cascade"):
        # Past a threshold that fails, a looser one could pass only by luck.
        for confidence in CONFIDENCES:
            dev = through(cascade := Cascade(strides=strides, confidence=confidence))
            if loses_accuracy(exact, dev.score()):
                break
            if dev.share_encoded < least:
                least = dev.share_encoded
                best = cascade.model_copy(update={"frames_encoded": round(least, 3)})
    return best
