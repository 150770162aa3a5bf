"""Word error rate (equation 18), counted as NIST sclite counts it."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass

_SUBSTITUTION_COST = 4
_GAP_COST = 3


@dataclass(frozen=True)
class Counts:
    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        """Per cent. With no reference words, each insertion counts as 100."""
        return 100 * self.errors / max(1, self.words)

    def summary(self) -> dict[str, int | float]:
        return {**asdict(self), "wer": round(self.wer, 2)}

    def __str__(self) -> str:
        return (
            f"WER {self.wer:.1f}% ({self.words} words: {self.substitutions} substituted, "
            f"{self.deletions} deleted, {self.insertions} inserted)"
        )


def count_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> Counts:
    """Not plain edit distance: sclite's costs can prefer an alignment with more errors."""
    # Upper-casing the bytes ignores case for ASCII only, as sclite does.
    said, heard = ([word.encode().upper() for word in words] for words in (reference, hypothesis))
    # A cell is (cost, substitutions, deletions, insertions).
    row = [(_GAP_COST * j, 0, 0, j) for j in range(len(heard) + 1)]
    for i, word in enumerate(said, 1):
        above, row = row, [(_GAP_COST * i, 0, i, 0)]
        for guess, diagonal, up in zip(heard, above, above[1:], strict=False):
            wrong, left = word != guess, row[-1]
            # Ties go to the diagonal, then insertion, then deletion.
            best = (diagonal[0] + _SUBSTITUTION_COST * wrong, diagonal[1] + wrong, *diagonal[2:])
            if left[0] + _GAP_COST < best[0]:
                best = (left[0] + _GAP_COST, left[1], left[2], left[3] + 1)
            if up[0] + _GAP_COST < best[0]:
                best = (up[0] + _GAP_COST, up[1], up[2] + 1, up[3])
            row.append(best)
    return Counts(len(said), *row[-1][1:])
