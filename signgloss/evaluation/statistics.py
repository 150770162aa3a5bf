"""How far a WER can be trusted: the bootstrap over sentences of Bisani and Ney (ICASSP 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from signgloss.evaluation.wer import Counts

RESAMPLES = 2000


@dataclass(frozen=True)
class Comparison:
    difference: float
    """The first system's WER minus the second's, in points: negative when the first is better."""
    interval: tuple[float, float]
    """The difference's 95% interval."""
    p_value: float
    """Two-sided, for there being no difference."""


def wer_interval(counts: Sequence[Counts], seed: int = 0) -> tuple[float, float]:
    """The 95% interval of the WER, from each sentence's counts."""
    return _middle(_resampled([c.errors for c in counts], [c.words for c in counts], seed))


def compare(first: Sequence[Counts], second: Sequence[Counts], seed: int = 0) -> Comparison:
    """Two systems' counts for the same sentences, which each resample draws for both."""
    extra = [a.errors - b.errors for a, b in zip(first, second, strict=True)]
    differences = _resampled(extra, [c.words for c in first], seed)
    tail = int(min(np.sum(differences <= 0), np.sum(differences >= 0)))
    return Comparison(
        difference=sum(first, Counts()).wer - sum(second, Counts()).wer,
        interval=_middle(differences),
        p_value=min(1, 2 * (tail + 1) / (RESAMPLES + 1)),
    )


def _resampled(errors: list[int], words: list[int], seed: int) -> NDArray[np.float64]:
    """Errors per hundred words in each resample of the sentences."""
    random, table = np.random.default_rng(seed), np.array([errors, words])
    rates = []
    # A hundred resamples at a time, so that a large corpus needs little memory.
    for _ in range(RESAMPLES // 100):
        drawn = random.integers(len(words), size=(100, len(words)))
        wrong, total = table.take(drawn, axis=1).sum(axis=2)
        rates.append(100 * wrong / np.maximum(1, total))
    return np.concatenate(rates)


def _middle(values: NDArray[np.float64]) -> tuple[float, float]:
    ordered, tail = np.sort(values), len(values) // 40
    return float(ordered[tail]), float(ordered[-1 - tail])


def loses_accuracy(one: Counts, other: Counts) -> bool:
    """Whether `other` is worse by both more than 0.3 points and more than three words."""
    lost = other.errors - one.errors
    return lost > 3 and 1000 * lost > 3 * one.words
