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
    explained = _share_repeated(train) > 2 * _share_repeated(dev)
    return merged.errors < kept.errors if explained else loses_accuracy(merged, kept)


def _share_repeated(sentences: Sentences) -> float:
    repeats = sum(a == b for glosses in sentences for a, b in pairwise(glosses))
    return repeats / max(1, sum(map(len, sentences)))
