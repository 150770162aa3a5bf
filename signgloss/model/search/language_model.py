"""A back-off n-gram model of glosses, read from ARPA text, and its part in a sentence's score."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from signgloss.errors import ModelError

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
Gram = tuple[str, ...]

# What KenLM assumes when a file has no <unk>.
_NEVER = -100.0


def as_word(gloss: str) -> str:
    """A gloss may be spelt like one of ARPA's markers."""
    return UNKNOWN if gloss in (START, END) else gloss


class LanguageModel:
    def __init__(self, arpa: str, origin: object = "the language model") -> None:
        """`origin` names the text in messages."""
        self._grams = _read_arpa(unicodedata.normalize("NFC", arpa), origin)
        self.order = max(map(len, self._grams))

    def knows(self, word: str) -> bool:
        return (word,) in self._grams

    def word_for(self, gloss: str) -> str:
        return as_word(gloss) if self.knows(gloss) else UNKNOWN

    def log10(self, before: Gram, word: str) -> float:
        """The probability of `word` after the words `before`."""
        penalty = 0.0
        for at in range(max(0, len(before) - self.order + 1), len(before) + 1):
            context = before[at:]
            if found := self._grams.get((*context, word)):
                return penalty + found[0]
            penalty += self._grams.get(context, (0, 0))[1]
        return penalty + _NEVER


def _read_arpa(text: str, origin: object) -> dict[Gram, tuple[float, float]]:
    """Each n-gram's log10 probability and back-off weight."""
    grams: dict[Gram, tuple[float, float]] = {}
    declared: dict[int, int] = {}
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    if not any(line == "\\data\\" for _, line in lines):
        raise ModelError(f"{origin} is not an ARPA file: it has no \\data\\ line")
    order = 0
    for number, line in lines:
        if line == "\\end\\":
            break
        if section := re.fullmatch(r"\\(\d+)-grams:", line):
            order = int(section[1])
        elif not order and (count := re.fullmatch(r"ngram\s+(\d+)\s*=\s*(\d+)", line)):
            declared[int(count[1])] = int(count[2])
        elif line:
            try:
                gram, weights = _entry(line.split(), order)
            except ValueError:
                expected = f"a {order}-gram with its log10 probability" if order else "a count"
                raise ModelError(f"{origin}, line {number}: {line!r} is not {expected}") from None
            grams[gram] = weights
    else:
        raise ModelError(f"{origin} is cut short: it has no \\end\\ line")
    if len(grams) != sum(declared.values()):
        raise ModelError(f"{origin} declares {sum(declared.values())} n-grams and has {len(grams)}")
    if (END,) not in grams:
        raise ModelError(f"{origin} has no {END} among its 1-grams")
    return grams


def _entry(fields: list[str], order: int) -> tuple[Gram, tuple[float, float]]:
    if not order or len(fields) - order not in (1, 2):
        raise ValueError
    probability, backoff, *_ = map(float, [fields[0], *fields[order + 1 :], "0"])
    if not (probability <= 0 and backoff < math.inf):
        raise ValueError
    return tuple(fields[1 : order + 1]), (probability, backoff)


# Keeps a beam of sentences that the language model forbids from underflowing to nothing.
_LEAST = -200.0


@dataclass(frozen=True)
class Fusion:
    """Shallow fusion: a sentence's score is ln P_ctc + alpha ln P_lm + beta times its glosses.

    This gives the last two terms, a gloss at a time. `beta` alone needs no model.
    """

    model: LanguageModel | None
    glosses: Sequence[str]
    alpha: float
    beta: float
    before: Sequence[int] = ()
    """What was recognised of this sentence before this stretch."""
    ends: bool = True
    """Whether the sentence ends with this stretch."""

    def of_gloss(self, prefix: Sequence[int], label: int) -> float:
        """Never more than `beta`."""
        return self.beta + self._weigh(prefix, label)

    def of_end(self, labels: Sequence[int]) -> float:
        return self._weigh(labels, None) if self.ends else 0.0

    def of_sentence(self, labels: Sequence[int]) -> float:
        glosses = (self.of_gloss(labels[:at], label) for at, label in enumerate(labels))
        return sum(glosses) + self.of_end(labels)

    def _weigh(self, prefix: Sequence[int], label: int | None) -> float:
        if not (model := self.model) or not self.alpha:
            return 0.0
        recent = (*self.before[-model.order :], *prefix[-model.order :])[-model.order :]
        context = (START, *[model.word_for(self.glosses[each - 1]) for each in recent])
        word = model.word_for(self.glosses[label - 1]) if label else END
        return min(0.0, max(_LEAST, self.alpha * math.log(10) * model.log10(context, word)))
