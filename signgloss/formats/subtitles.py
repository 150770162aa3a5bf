"""WebVTT and SRT: sentences divided into cues that can be read in the time they are shown."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from signgloss.formats.timeline import TimedSentence, provenance, sentences
from signgloss.results import Result

_COLUMNS, _LINES = 42, 2
_SHORTEST_MS, _LONGEST_MS, _PAUSE_MS = 1000, 7000, 1000
_MARK = "[uncertain]"
# SRT has no escapes. A word joiner, which is not drawn, takes apart what a player would read as a
# tag, an entity, a \N or the arrow between two times.
_SRT_JOINTS = re.compile(r"(?<=[<\\])|(?<=&)(?=#?\w+;)|(?<=--)(?=>)")
# Players built on libass hide whatever is in braces, joiner or not, so look-alikes stand in.
_SRT_BRACES = str.maketrans("{}", "\u2774\u2775")


class Cue(NamedTuple):
    start: int
    end: int
    lines: list[str]


def cues(result: Result) -> Iterator[Cue]:
    found = [cue for sentence in sentences(result) for cue in _divide(sentence)]
    for cue, following in zip_longest(found, found[1:]):
        end = min(max(cue.end, cue.start + _SHORTEST_MS), cue.start + _LONGEST_MS)
        yield cue._replace(end=min(end, following.start) if following else end)


def _divide(sentence: TimedSentence) -> Iterator[Cue]:
    cue = None if sentence.signs else Cue(sentence.start, sentence.end, [_MARK])
    for start, end, gloss, *_ in sentence.signs:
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


def as_vtt(result: Result) -> str:
    heading = f"WEBVTT\n\nNOTE {_vtt_text(provenance(result))}\n\n"
    return heading + "".join(_blocks(result, ".", _vtt_text))


def as_srt(result: Result) -> str:
    return "".join(_blocks(result, ",", _srt_text))


def _blocks(result: Result, point: str, escape: Callable[[str], str]) -> Iterator[str]:
    for number, cue in enumerate(cues(result), 1):
        text = escape("\n".join(cue.lines))
        yield f"{number}\n{_clock(cue.start, point)} --> {_clock(cue.end, point)}\n{text}\n\n"


def _clock(ms: int, point: str) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"


def _vtt_text(text: str) -> str:
    return html.escape(text, quote=False)


def _srt_text(text: str) -> str:
    return _SRT_JOINTS.sub("\u2060", text).translate(_SRT_BRACES)
