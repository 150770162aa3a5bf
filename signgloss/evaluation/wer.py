"""Word error rate (equation 18), counted as NIST sclite counts it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from signgloss.corpus.info import ScoringProtocol
from signgloss.evaluation.protocols import normalise
from signgloss.text import as_shown

# sclite charges 4 for a substitution and 3 for a deletion or insertion. Pairing two words saves
# two gaps, so 6 if they are equal and 2 if not: the cheapest alignment is the one that saves most.
_EQUAL_SAVES, _UNEQUAL_SAVES = 6, 2

USELESS_WER = 50
"""A model that errs this often has not learned."""


@dataclass(frozen=True)
class Counts:
    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        """Per cent. With no reference words, each insertion counts as 100."""
        return 100 * self.errors / max(1, self.words)

    @property
    def word_accuracy(self) -> float:
        """The paper's Acc-w: per cent of the reference words that were recognised."""
        return 100 * (self.words - self.substitutions - self.deletions) / max(1, self.words)

    def summary(self) -> dict[str, int | float]:
        return {**asdict(self), "wer": round(self.wer, 2)}

    def __str__(self) -> str:
        return (
            f"WER {self.wer:.1f}% ({self.words} words: {self.substitutions} substituted, "
            f"{self.deletions} deleted, {self.insertions} inserted)"
        )


def gloss_key(word: str) -> bytes:
    """What sclite compares. Upper-casing the bytes ignores case for ASCII only."""
    # A model or result of release 0.2.0 may have invisible characters that manifests now lose.
    return (word if word.isascii() else as_shown(word)).encode().upper()


class Pair(NamedTuple):
    """One column of an alignment. None is a gap."""

    reference: str | None
    hypothesis: str | None

    @property
    def kind(self) -> Literal["correct", "substitution", "deletion", "insertion"]:
        if self.reference is None:
            return "insertion"
        if self.hypothesis is None:
            return "deletion"
        return (
            "correct" if gloss_key(self.reference) == gloss_key(self.hypothesis) else "substitution"
        )

    @property
    def correct(self) -> bool:
        return self.kind == "correct"


def count_errors(
    reference: Sequence[str], hypothesis: Sequence[str], protocol: ScoringProtocol = "plain"
) -> Counts:
    return tally(align_glosses(reference, normalise(hypothesis, protocol)))


def tally(alignment: Iterable[Pair]) -> Counts:
    kinds = [pair.kind for pair in alignment]
    inserted = kinds.count("insertion")
    return Counts(
        len(kinds) - inserted, kinds.count("substitution"), kinds.count("deletion"), inserted
    )


def align_glosses(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """Not plain edit distance: sclite's costs can prefer an alignment with more errors."""
    numbers: dict[bytes, int] = {}
    said, heard = (
        [numbers.setdefault(gloss_key(word), len(numbers)) for word in words]
        for words in (reference, hypothesis)
    )
    saved = _savings(said, heard).item
    pairs = []
    i, j = len(said), len(heard)
    # Tracing back from the end, ties go to the diagonal, then insertion, then deletion.
    while i or j:
        step = _EQUAL_SAVES if i and j and said[i - 1] == heard[j - 1] else _UNEQUAL_SAVES
        if i and j and saved(i, j) == (saved(i - 1, j - 1) + step) % 256:
            i, j = i - 1, j - 1
            pairs.append(Pair(reference[i], hypothesis[j]))
        elif j and saved(i, j) == saved(i, j - 1):
            j -= 1
            pairs.append(Pair(None, hypothesis[j]))
        else:
            i -= 1
            pairs.append(Pair(reference[i], None))
    return pairs[::-1]


def _savings(said: list[int], heard: list[int]) -> NDArray[np.uint8]:
    """The most that each two beginnings can save, modulo 256.

    Neighbouring cells differ by 6 at most, so one byte a cell is enough to trace back by.
    """
    table = np.zeros((len(said) + 1, len(heard) + 1), np.uint8)
    guesses, row = np.array(heard), np.zeros(len(heard) + 1, np.int64)
    before, cells = row[:-1], row[1:]
    for i, word in enumerate(said, 1):
        diagonal = before + np.where(guesses == word, _EQUAL_SAVES, _UNEQUAL_SAVES)
        np.maximum.accumulate(np.maximum(diagonal, cells), out=cells)
        table[i] = row
    return table
