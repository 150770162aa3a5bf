"""NIST's formats: STM has a segment of a recording a line, and CTM a word a line."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from signgloss.errors import CorpusError
from signgloss.formats.timeline import UNWRITABLE, provenance, sentences
from signgloss.formats.utterance import Interval, Utterance, WordTime
from signgloss.results import Result
from signgloss.text import numbered_fields

_NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_STM_START = re.compile(rf"\S+ \S+ \S+ {_NUMBER} {_NUMBER}")
_CTM_LINE = re.compile(rf"\S+ \S+ {_NUMBER} {_NUMBER} \S+( ({_NUMBER}|NA))?")
_UNSUPPORTED = {"{", "<ALT_BEGIN>"}
_IGNORED = re.compile("IGNORE_TIME_SEGMENT_IN_SCORING|IGNORETIMESEGMENTINSCORING", re.IGNORECASE)


def read_stm(path: Path, text: str) -> list[Utterance]:
    found: dict[tuple[str, str, str, Interval], Utterance] = {}
    for origin, fields in numbered_fields(path, text):
        if not _STM_START.fullmatch(" ".join(fields[:5])):
            raise _misshapen(origin, fields, "ID CHANNEL SIGNER START END GLOSS...")
        name, channel, signer, start, end, *words = fields
        span = Interval(_seconds(start), _seconds(end))
        if earlier := found.get(key := (name, channel, signer, span)):
            raise CorpusError(
                f"{origin}: id {name!r} is already used, with the same times, in {earlier.origin}"
            )
        # sclite takes a first word in angle brackets for the sentence's labels.
        if words and re.fullmatch("<.*>", words[0]):
            del words[0]
        found[key] = Utterance(
            origin,
            (_plain(origin, words),),
            name,
            signer=signer,
            channel=channel.lower(),
            span=span,
            ignored=any(map(_IGNORED.search, words)),
        )
    uses = Counter(segment.id for segment in found.values())
    return [replace(segment, one_of_several=uses[segment.id] > 1) for segment in found.values()]


def read_ctm(path: Path, text: str) -> list[Utterance]:
    found: dict[tuple[str, str], tuple[str, list[str], list[WordTime]]] = {}
    for origin, fields in numbered_fields(path, text):
        if not _CTM_LINE.fullmatch(" ".join(fields)):
            raise _misshapen(origin, fields, "ID CHANNEL START DURATION GLOSS [CONFIDENCE]")
        _, words, times = found.setdefault((fields[0], fields[1].lower()), (origin, [], []))
        words.extend(_plain(origin, fields[4:5]))
        start, duration = map(_seconds, fields[2:4])
        times.append(WordTime(start, start + duration / 2))
    return [
        Utterance(origin, (tuple(words),), name, channel=channel, times=tuple(times))
        for (name, channel), (origin, words, times) in found.items()
    ]


def _seconds(field: str) -> float:
    return float(field.replace(",", "."))


def _plain(origin: str, words: list[str]) -> tuple[str, ...]:
    if marks := _UNSUPPORTED.intersection(words):
        raise CorpusError(f"{origin}: NIST's {min(marks)} notation is not supported")
    return tuple(words)


def _misshapen(origin: str, fields: list[str], shape: str) -> CorpusError:
    return CorpusError(f"{origin}: expected {shape}, found {' '.join(fields)[:120]!r}")


def ctm_id(name: str) -> str:
    """White space would end the id, and a semicolon at its start could make the line a comment."""
    return re.sub(rf"^[;\ufeff]|[\s{UNWRITABLE}]+", "_", name) or "_"


def as_ctm(result: Result, name: str) -> str:
    name = ctm_id(name)
    lines = [f";; {name}: {provenance(result)}"]
    for signs, _, doubt, first, last in sentences(result):
        if doubt:
            lines.append(f";; {first / 1000:.3f} to {last / 1000:.3f}: {doubt}")
        lines += [
            f"{name} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} {gloss} {confidence:.4f}"
            for start, end, gloss, confidence, _ in signs
        ]
    return "".join(f"{line}\n" for line in lines)
