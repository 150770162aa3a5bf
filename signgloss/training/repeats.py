"""Whether to read equal neighbours as one gloss. Training's dev scores and export both ask.

PHOENIX-2014 writes a repeated sign twice in its training labels and once in dev and test, so a
network that has learned its labels well is charged an insertion for each.
"""

from collections.abc import Sequence
from itertools import pairwise

from signgloss.evaluation.statistics import loses_accuracy
from signgloss.evaluation.wer import Counts

type Sentences = Sequence[Sequence[str]]


def should_merge(kept: Counts, merged: Counts, train: Sentences, dev: Sentences) -> bool:
    """A gain on dev that is as small as chance counts only if the labels explain it."""
    expected = _repeats(train) * _words(dev) / max(1, _words(train))
    explained = expected > 3 + 2 * _repeats(dev)
    return merged.errors < kept.errors if explained else loses_accuracy(merged, kept)


def _repeats(sentences: Sentences) -> int:
    return sum(a == b for glosses in sentences for a, b in pairwise(glosses))


def _words(sentences: Sentences) -> int:
    return sum(map(len, sentences))
