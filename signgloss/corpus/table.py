"""The header and rows of a CSV file, however a person or a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from signgloss.errors import CorpusError
from signgloss.files import read_text
from signgloss.text import as_shown

Row = tuple[int, list[str]]
"""Its number in the file, and its cells."""

DELIMITERS = ",;\t"
RUNS_ON = "a cell runs on into later rows; is a quote left open?"
_MOST_TITLES = 20


class Table(NamedTuple):
    titles: list[Row]
    """Whatever stands above the header."""
    header: list[str]
    rows: list[Row]


def read_table(path: Path, required: Sequence[str], delimiters: str = DELIMITERS) -> Table:
    """The header is the first row that names every required column. Blank rows are dropped."""
    text = read_text(path)
    first_line = text.lstrip().partition("\n")[0]
    if declared := re.match(r'"?sep=(.)', first_line, re.IGNORECASE):
        delimiters = declared[1] + delimiters
    likeliest_first = sorted(delimiters, key=first_line.count, reverse=True)
    for delimiter in likeliest_first:
        with suppress(CorpusError):
            top = islice(_rows(path, text, delimiter), _MOST_TITLES + 1)
            at = next((at for at, (_, cells) in enumerate(top) if _names(cells, required)), None)
            if at is not None:
                break
    else:
        cells = next(_rows(path, text, likeliest_first[0]), (1, []))[1]
        missing = " or ".join(name for name in required if name not in _headings(cells, required))
        raise CorpusError(f"{path} has no {missing} column; its first row holds {cells}")
    rows = list(_rows(path, text, delimiter))
    header = _headings(rows[at][1], required)
    # Files joined end to end repeat their header.
    below = [row for row in rows[at + 1 :] if _headings(row[1], required) != header]
    if other := next((number for number, cells in below if _names(cells, required)), None):
        raise CorpusError(f"{path}, row {other}: a second header differs from the first")
    return Table(rows[:at], header, below)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    # Releases that separate by "|" quote nothing, and a translation may open with a quote.
    quote = None if delimiter == "|" and not text.startswith(('"', "sep=")) else '"'
    number = 0
    # The added line is an empty last row, unless an open quote takes it in.
    lines = chain(io.StringIO(text), "\n")
    try:
        reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
        for number, cells in enumerate(reader, 1):
            if any(stripped := [cell.strip().strip("\ufeff") for cell in cells]):
                yield number, stripped
    except (csv.Error, ValueError) as error:
        raise CorpusError(f"{path}, row {number + 1}: {error}") from None
    if cells and "\n" in cells[-1].strip():
        raise CorpusError(f"{path}, row {number}: {RUNS_ON}")


def _names(cells: list[str], required: Sequence[str]) -> bool:
    return set(required) <= set(_headings(cells, required))


def _headings(cells: list[str], required: Sequence[str]) -> list[str]:
    lower = [cell.lower() for cell in cells]
    return [shown if (shown := as_shown(cell).strip()) in required else cell for cell in lower]
