"""A result in the terms that every file format needs: whole milliseconds, and text it can hold."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signgloss.results import Ranked, Result, Segment

# What XML cannot hold, and what would end a line.
UNWRITABLE = r"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff"


class Sign(NamedTuple):
    start: int
    end: int
    gloss: str
    confidence: float
    uncertain: bool


class TimedSentence(NamedTuple):
    signs: list[Sign]
    """None, where there was signing but no gloss."""
    ranked: Ranked
    doubt: str
    start: int
    end: int


def sentences(result: Result) -> Iterator[TimedSentence]:
    """Each sign lasts a millisecond or more, and starts no sooner than the last one ends."""
    # The finals of a live stream, put together as a result, have no segments.
    parts: list[Ranked] = [*result.segments] or [result]
    # Release 0.2.0 could doubt a result and none of its segments.
    overall = "" if any(part.uncertain for part in parts) else result.doubt
    end = 0
    for part in parts:
        signs = []
        for gloss in part.candidates[0].glosses:
            start = max(end, round(1000 * gloss.start))
            end = max(start + 1, round(1000 * gloss.end))
            signs.append(Sign(start, end, writable(gloss.gloss), gloss.confidence, gloss.uncertain))
        if signs:
            yield TimedSentence(signs, part, part.doubt or overall, signs[0].start, end)
        elif isinstance(part, Segment):
            start = max(end, round(1000 * part.start))
            end = max(start + 1, round(1000 * part.end))
            yield TimedSentence([], part, part.doubt, start, end)


def provenance(result: Result) -> str:
    """For a file's comment, which is all that a video without signing has."""
    model = f"signgloss, model {result.model.name}, version {result.model.version}"
    return writable(f"{model}; {result.doubt}" if result.doubt else model)


def writable(text: str) -> str:
    return re.sub(f"[{UNWRITABLE}]", "\ufffd", text)
