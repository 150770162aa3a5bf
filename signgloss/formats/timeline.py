"""A result in the terms that every file format needs: whole milliseconds, and text it can hold."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signgloss.results import Ranked, Result

# What XML cannot hold, and what would end a line.
UNWRITABLE = r"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff"


class Sign(NamedTuple):
    start: int
    end: int
    gloss: str
    confidence: float


class TimedSentence(NamedTuple):
    signs: list[Sign]
    """At least one."""
    ranked: Ranked
    doubt: str


def sentences(result: Result) -> Iterator[TimedSentence]:
    """Each sign lasts a millisecond or more, and starts no sooner than the last one ends."""
    # The finals of a live stream, put together as a result, have no segments.
    parts: list[Ranked] = [*result.segments] or [result]
    # A doubt that no segment accounts for is about all of them.
    overall = "" if any(part.uncertain for part in parts) else result.doubt
    end = 0
    for part in parts:
        signs = []
        for gloss in part.candidates[0].glosses:
            start = max(end, round(1000 * gloss.start))
            end = max(start + 1, round(1000 * gloss.end))
            signs.append(Sign(start, end, writable(gloss.gloss), gloss.confidence))
        if signs:
            yield TimedSentence(signs, part, part.doubt or overall)


def provenance(result: Result) -> str:
    """For a file's comment, which is all that a video without signing has."""
    model = f"signgloss, model {result.model.name}, version {result.model.version}"
    return writable(f"{model}; {result.doubt}" if result.doubt else model)


def writable(text: str) -> str:
    return re.sub(f"[{UNWRITABLE}]", "\ufffd", text)
