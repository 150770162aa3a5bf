"""Dividing sentences into subtitles that can be read in the time they are shown."""

import unicodedata
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from signgloss.evaluation.formats.timeline import Sentence, sentences
from signgloss.results import Result

_COLUMNS, _LINES = 42, 2
_SHORTEST_MS, _LONGEST_MS, _PAUSE_MS = 1000, 7000, 1000
_MARK = "[uncertain]"


class Cue(NamedTuple):
    start: int
    end: int
    lines: list[str]


def cues(result: Result) -> Iterator[Cue]:
    found = [cue for sentence in sentences(result) for cue in _divide(sentence)]
    for cue, following in zip_longest(found, found[1:]):
        end = min(max(cue.end, cue.start + _SHORTEST_MS), cue.start + _LONGEST_MS)
        yield cue._replace(end=min(end, following.start) if following else end)


def _divide(sentence: Sentence) -> Iterator[Cue]:
    cue = None
    for start, end, gloss, _ in sentence.signs:
        if cue:
            lines = _with_word(cue.lines, gloss)
            in_time = start - cue.end <= _PAUSE_MS and end - cue.start <= _LONGEST_MS
            if in_time and len(lines) <= _LINES:
                cue = Cue(cue.start, end, lines)
                continue
            yield cue
        cue = Cue(start, end, _with_word([_MARK], gloss) if sentence.doubt else [gloss])
    if cue:
        yield cue


def _with_word(lines: list[str], word: str) -> list[str]:
    """A gloss is never broken, so one that is wider than a line has the line to itself."""
    longer = f"{lines[-1]} {word}"
    return [*lines[:-1], longer] if _width(longer) <= _COLUMNS else [*lines, word]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
