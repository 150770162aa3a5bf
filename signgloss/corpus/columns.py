"""Which column of a manifest holds what. One that may matter is never passed over in silence."""

import re
from collections.abc import Set
from dataclasses import dataclass, field
from pathlib import Path

from signgloss.corpus.table import Table
from signgloss.errors import CorpusError
from signgloss.options import Excerpt

REQUIRED = ("video", "glosses")
KNOWN = (*REQUIRED, "id", "signer", *Excerpt.model_fields)

# Matched against a heading's letters and digits alone. ELAN calls seconds "ss.msec".
_UNIT = r"(time)?(in)?((?P<milliseconds>ms|msecs?|milliseconds?)|s|secs?|seconds?|ssmsec)?"
_SPELLINGS = {
    "start": rf"(t|time)?(start|begin){_UNIT}",
    "end": rf"(t|time)?(end|stop|finish){_UNIT}",
    "fps": r"(fps|framerate|framespersecond)(fps|hz)?",
    "crop": r"crop(box)?(xywh|xywidthheight)?(px|pixels)?",
    "signer": r"signer(id|name)",
}
# Searched for in a heading's words. These may say which part to read, but not plainly.
_HINTS = {
    "start": r"\b(frame)?(start|begin|onset)|^(from|in|t ?0)\b|\bfirst ?frame",
    "end": r"\b(frame)?(end|stop|finish|offset)|^(to|out|until|t ?1)\b|\blast ?frame",
    "crop": r"\bcrop\b",
}
_FIXES = {
    "start": "name it start, with times in seconds",
    "end": "name it end, with times in seconds",
    "crop": "give one column, crop, with x,y,width,height",
}
_TIME = re.compile(r"(\d+:)*\d*[.,]?\d+([.,]\d+)? ?(s|secs?|ms)?")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}")
# What people, pandas and Excel call a column that has no name of its own.
_UNNAMED = re.compile(r"|unnamed\d+|column\d+|gloss(es)?\d+")


@dataclass(frozen=True)
class Columns:
    names: list[str]
    """The header, with each column that is read under its usual name."""
    milliseconds: Set[str] = frozenset()
    unnamed: list[int] = field(default_factory=list)
    """Where a cell can only have spilt over from the left."""


def name_columns(path: Path, table: Table) -> Columns:
    names, milliseconds = list(table.header), set()
    plain = [re.sub(r"[\W_]", "", heading) for heading in names]
    for name, spelling in _SPELLINGS.items():
        for at in _unread(names, name, table):
            found = re.fullmatch(spelling, plain[at])
            if found and (name in ("crop", "signer") or _holds_numbers(table, at)):
                names = [f"empty {name}" if other == name else other for other in names]
                names[at] = name
                if found.groupdict().get("milliseconds"):
                    milliseconds.add(name)
                break
    _refuse_unclear(path, table, names)
    # A table's own row numbers stand, unnamed, before its first column.
    first = min(at for at, name in enumerate(names) if name in KNOWN)
    unnamed = [at for at in range(first, len(names)) if _UNNAMED.fullmatch(plain[at])]
    return Columns(names, milliseconds, unnamed)


def _refuse_unclear(path: Path, table: Table, names: list[str]) -> None:
    hints = dict(_HINTS)
    if "start" in names:
        hints["end"] += r"|\b(dur|duration|length)\b"
    for name, hint in hints.items():
        for at in _unread(names, name, table):
            if re.search(hint, re.sub(r"[\W_]+", " ", names[at])) and _holds_numbers(table, at):
                raise CorpusError(
                    f"{path}: the column {table.header[at]!r} would not be read. If it says which "
                    f"part of a video to take, {_FIXES[name]}; if not, rename or delete it"
                )
    # Under headings in any language, times show by what they do: they tell a video's rows apart.
    numbers = [at for at in _unread(names, "start", table) if _holds_numbers(table, at)]
    if len(numbers) > 1 and _labels_a_video_twice(table, names):
        headings = ", ".join(repr(table.header[at]) for at in numbers)
        raise CorpusError(
            f"{path} gives the whole of one video different glosses. If the columns {headings} "
            "hold times, name them start and end; if not, add an empty start column"
        )


def _unread(names: list[str], name: str, table: Table) -> list[int]:
    """The columns that could stand for `name`: none if that one is there and in use."""
    if name in names and any(_cells(table, names.index(name))):
        return []
    return [at for at, other in enumerate(names) if other not in KNOWN and any(_cells(table, at))]


def _labels_a_video_twice(table: Table, names: list[str]) -> bool:
    if {"start", "end", "crop"} & set(names):
        return False
    videos, glosses = (_cells(table, names.index(name)) for name in REQUIRED)
    return len(set(zip(videos, glosses, strict=True))) > len(set(videos))


def _holds_numbers(table: Table, at: int) -> bool:
    return any(_TIME.fullmatch(cell) and not _DATE.fullmatch(cell) for cell in _cells(table, at))


def _cells(table: Table, at: int) -> list[str]:
    return [cells[at] if at < len(cells) else "" for _, cells in table.rows]
