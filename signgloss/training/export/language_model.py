"""Estimating a gloss n-gram model, and choosing on dev how much weight it has earned."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from signgloss.errors import ModelError
from signgloss.evaluation.statistics import Comparison, compare
from signgloss.evaluation.wer import Counts
from signgloss.files import read_text
from signgloss.model.search.language_model import (
    END,
    START,
    UNKNOWN,
    Fusion,
    Gram,
    LanguageModel,
    as_word,
)
from signgloss.progress import say, track
from signgloss.training.export.dev_set import DevSet

ORDER = 3

# For counts of 1, 2, and 3 or more, where there are too few rare n-grams to estimate them from.
_USUAL_DISCOUNTS = (0.5, 1.0, 1.5)


def estimate_arpa(sentences: Iterable[Sequence[str]], order: int = ORDER) -> str:
    """Interpolated modified Kneser-Ney (Chen and Goodman, 1998)."""
    levels = _adjusted_counts(sentences, order)
    levels[0][UNKNOWN,] += 0
    probabilities: dict[Gram, float] = {(): 1 / len(levels[0])}
    backoffs: dict[Gram, float] = {}
    for counts in levels:
        discounts = (0.0, *_discounts(counts))
        totals: Counter[Gram] = Counter()
        freed: dict[Gram, float] = defaultdict(float)
        for gram, count in counts.items():
            totals[gram[:-1]] += count
            freed[gram[:-1]] += discounts[min(count, 3)]
        backoffs |= {context: freed[context] / total for context, total in totals.items()}
        for gram, count in counts.items():
            own = (count - discounts[min(count, 3)]) / totals[gram[:-1]]
            probabilities[gram] = own + backoffs[gram[:-1]] * probabilities[gram[1:]]

    # The start is only ever a context. ARPA lists it for its back-off weight.
    levels[0][START,], probabilities[START,] = 0, 1e-99
    levels = [level for level in levels if level]
    lines = ["\\data\\", *(f"ngram {n}={len(level)}" for n, level in enumerate(levels, 1))]
    for n, level in enumerate(levels, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in sorted(level):
            backoff = f"\t{math.log10(backoffs[gram]):.6f}" if gram in backoffs else ""
            lines.append(f"{math.log10(probabilities[gram]):.6f}\t{' '.join(gram)}{backoff}")
    return "\n".join([*lines, "", "\\end\\", ""])


def _adjusted_counts(sentences: Iterable[Sequence[str]], order: int) -> list[Counter[Gram]]:
    """Shortest n-grams first. Those that can be extended count their distinct predecessors."""
    levels: list[Counter[Gram]] = [Counter() for _ in range(order)]
    for sentence in sentences:
        words = (START, *map(as_word, sentence), END)
        for end in range(2, len(words) + 1):
            gram = words[max(0, end - order) : end]
            levels[len(gram) - 1][gram] += 1
    for n in reversed(range(1, order)):
        levels[n - 1].update(gram[1:] for gram in levels[n])
    return levels


def _discounts(counts: Counter[Gram]) -> Sequence[float]:
    seen = Counter(counts.values())
    if not all(seen[times] for times in (1, 2, 3, 4)):
        return _USUAL_DISCOUNTS
    y = seen[1] / (seen[1] + 2 * seen[2])
    discounts = [k - (k + 1) * y * seen[k + 1] / seen[k] for k in (1, 2, 3)]
    return discounts if min(discounts) > 0 else _USUAL_DISCOUNTS


# Off comes first, and small weights before large ones, so that they win a tie.
_GRID = list(product((0, 0.15, 0.3, 0.5, 0.75, 1), (0, 0.5, -0.5, 1, 1.5, 2, 3)))
_FOLDS = 5
# The bootstrap knows only the sentences it is given, and is too sure of a handful.
_FEWEST_SENTENCES = 20


class Tuning(NamedTuple):
    alpha: float
    beta: float
    held_out: Comparison
    """Against no language model, with each sentence decoded by weights chosen on others."""

    def __str__(self) -> str:
        low, high = self.held_out.interval
        state = f"alpha {self.alpha:g}, beta {self.beta:g}" if self.alpha or self.beta else "off"
        return (
            f"{state}; cross-validated, it changes dev WER by {self.held_out.difference:+.1f} "
            f"points (95% interval {low:+.1f} to {high:+.1f})"
        )


def tune(dev: DevSet, model: LanguageModel) -> Tuning:
    table = []
    for alpha, beta in track(_GRID, "tuning the language model"):
        fusion = Fusion(model, dev.vocabulary, alpha, beta)
        table.append([dev.count(seen, seen.read(fusion).labels) for seen in dev.seen])
    held_out = compare(_cross_validated(table), table[0])
    helps = held_out.interval[1] < 0 and len(dev.seen) >= _FEWEST_SENTENCES
    return Tuning(*_GRID[_best_row(table) if helps else 0], held_out)


def _cross_validated(table: Sequence[Sequence[Counts]]) -> list[Counts]:
    """The best of many weights always gains on the sentences that chose it."""
    chosen = [
        _best_row([[c for at, c in enumerate(row) if at % _FOLDS != fold] for row in table])
        for fold in range(_FOLDS)
    ]
    return [table[chosen[at % _FOLDS]][at] for at in range(len(table[0]))]


def _best_row(table: Sequence[Sequence[Counts]]) -> int:
    return int(np.argmin([sum(counts.errors for counts in row) for row in table]))


def read_arpa(path: Path, vocabulary: Sequence[str]) -> str:
    """A user's own file, if it suits the vocabulary."""
    arpa = read_text(path, ModelError)
    model = LanguageModel(arpa, path)
    if missing := [gloss for gloss in vocabulary if not model.knows(gloss)]:
        lacks = f"{path} lacks {len(missing)} of the glosses, such as {' '.join(missing[:5])}"
        if len(missing) == len(vocabulary) or not model.knows(UNKNOWN):
            raise ModelError(f"{lacks}; it needs some of them, and {UNKNOWN} for the rest")
        say(f"{lacks}; they count as {UNKNOWN}")
    return arpa
