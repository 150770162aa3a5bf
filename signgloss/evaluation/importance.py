"""Error rates for when some glosses matter more. Both read the same alignments as the WER."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from signgloss.errors import CorpusError
from signgloss.evaluation.wer import Pair, gloss_key
from signgloss.files import read_text
from signgloss.text import numbered_fields


def keyword_errors(pairs: Sequence[Pair], keywords: Iterable[str]) -> dict[str, float]:
    """Keywords missed, and keywords recognised where they were not signed."""
    folded = set(map(gloss_key, keywords))

    def count(words: Iterable[str | None]) -> int:
        return sum(word is not None and gloss_key(word) in folded for word in words)

    total = count(pair.reference for pair in pairs)
    if not total:
        raise CorpusError("the reference holds none of the keywords")
    wrong = [pair for pair in pairs if not pair.correct]
    missed, false = count(p.reference for p in wrong), count(p.hypothesis for p in wrong)
    rate = round(100 * (missed + false) / total, 2)
    return {"words": total, "missed": missed, "false": false, "error_rate": rate}


def weighted_wer(alignments: Iterable[Sequence[Pair]], weights: Mapping[str, float]) -> float:
    """Each unbroken run of errors costs its heavier side, so equal weights give the WER."""
    folded = {gloss_key(gloss): weight for gloss, weight in weights.items()}

    def weigh(words: Iterable[str | None]) -> float:
        return sum(folded.get(gloss_key(word), 1) for word in words if word is not None)

    lost = total = 0.0
    for alignment in alignments:
        total += weigh(pair.reference for pair in alignment)
        for correct, run in groupby(alignment, lambda pair: pair.correct):
            if not correct:
                lost += max(map(weigh, zip(*run, strict=True)))
    if not total:
        raise CorpusError("the weights of the reference's words add up to nothing")
    return 100 * lost / total


def read_keywords(path: Path) -> list[str]:
    keywords = [word for _, words in numbered_fields(path, read_text(path)) for word in words]
    if not keywords:
        raise CorpusError(f"{path} lists no keywords")
    return keywords


def read_weights(path: Path) -> dict[str, float]:
    weights: dict[str, float] = {}
    origins: dict[bytes, str] = {}
    for origin, (gloss, *rest) in numbered_fields(path, read_text(path)):
        try:
            (weights[gloss],) = map(float, rest)
        except ValueError:
            raise CorpusError(
                f"{origin}: expected a gloss, white space and a weight such as 2.5, "
                f"found {' '.join([gloss, *rest])!r}"
            ) from None
        if not 0 <= weights[gloss] < math.inf:
            raise CorpusError(f"{origin}: a weight is finite and not negative, unlike {rest[0]}")
        if (first := origins.setdefault(gloss_key(gloss), origin)) != origin:
            raise CorpusError(f"{origin}: {gloss} already has a weight in {first}")
    if not weights:
        raise CorpusError(f"{path} lists no weights")
    return weights
