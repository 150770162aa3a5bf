"""Reading a manifest: a CSV file with a row for each sentence."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from signgloss.corpus.columns import KNOWN, REQUIRED, Columns, name_columns
from signgloss.corpus.paths import Finder
from signgloss.corpus.spreadsheet import unescape
from signgloss.corpus.table import RUNS_ON, Table, read_table
from signgloss.errors import CorpusError, OptionError
from signgloss.files import exists
from signgloss.options import Excerpt
from signgloss.text import as_shown

_NUMBERS = ("start", "end", "fps")
_TYPED = ("glosses", "signer", *Excerpt.model_fields)
_DECIMAL_COMMA = re.compile(r"\d*,\d+")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,\s])\d{3}(?!\1)[.,]\d+")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
_WINDOWS_DRIVE = re.compile(r"[A-Za-z]:")


@dataclass(frozen=True)
class Sentence:
    id: str
    video: Path
    glosses: tuple[str, ...]
    signer: str
    excerpt: Excerpt
    origin: str
    """File and row, for messages."""

    def blame(self, cause: object) -> str:
        if any(map(_WINDOWS_DRIVE.fullmatch, self.video.parts)):
            cause = f"{cause}; write the path relative to the manifest, without a Windows drive"
        return f"{self.origin}: {self.video}: {cause}"


def read_manifest(path: Path) -> list[Sentence]:
    return all_sentences(read_rows(path))


def all_sentences(rows: list[Sentence | str]) -> list[Sentence]:
    """Every sentence, or an error that lists every wrong row."""
    if problems := [row for row in rows if isinstance(row, str)]:
        raise CorpusError("\n".join(problems))
    return [row for row in rows if isinstance(row, Sentence)]


def read_rows(path: Path, *, literal: bool = False) -> list[Sentence | str]:
    """For each row, its sentence or what is wrong with it.

    `literal` reads only columns under their exact names, and keeps invisible characters. It is for
    the runs that release 0.2.0 began.
    """
    table = read_table(path, REQUIRED)
    _check_header(path, table)
    columns = Columns(table.header) if literal else name_columns(path, table)
    decimal_commas, finder = _has_decimal_commas(columns, table), Finder()
    found: list[Sentence | str] = []
    first_use: dict[str, int] = {}
    for number, cells in table.rows:
        origin = f"{path}, row {number}"
        try:
            row = _named_cells(columns, cells)
            # A path with backslashes was written where case does not count.
            written = path.parent / row["video"].replace("\\", "/")
            video = finder.find(written, any_case="\\" in row["video"])
            if not literal:
                row |= {name: as_shown(row.get(name, "")).strip() for name in _TYPED}
            sentence = _sentence(row, video, _excerpt(row, columns, decimal_commas), origin)
            if (first := first_use.setdefault(sentence.id, number)) != number:
                raise OptionError(f"id {sentence.id!r} is already used in row {first}")
            found.append(sentence)
        except OptionError as error:
            found.append(f"{origin}: {error}")
    if not found:
        raise CorpusError(f"{path} lists no sentences")
    return found


def _check_header(path: Path, table: Table) -> None:
    if doubled := [name for name in KNOWN if table.header.count(name) > 1]:
        raise CorpusError(f"{path} has more than one {doubled[0]} column")
    # Sorting a sheet can move the header down among the sentences.
    for number, cells in table.titles:
        row = dict(zip(table.header, cells, strict=False))
        video = row.get("video", "").replace("\\", "/")
        named_like_video = row.get("glosses") and re.search(r"\.[A-Za-z]\w{1,3}$", video)
        if named_like_video or (video and exists(path.parent / video, follow_symlinks=False)):
            raise CorpusError(f"{path}, row {number}: a sentence stands above the header row")


def _named_cells(columns: Columns, cells: list[str]) -> dict[str, str]:
    header = columns.names
    if any(cells[len(header) :]):
        raise OptionError("there are more cells than columns; put quotes around a cell with commas")
    if spilt := [cells[at] for at in columns.unnamed if at < len(cells) and cells[at]]:
        raise OptionError(
            f"{spilt[0]!r} is in a column with no name of its own; put all the glosses in one "
            "cell with spaces between them, or give that column a name"
        )
    later_lines = [line for cell in cells for line in cell.split("\n")[1:]]
    if any(line.count(mark) >= len(header) - 1 for line in later_lines for mark in ",;\t"):
        raise OptionError(RUNS_ON)
    row = unescape(dict(zip(header, cells, strict=False)))
    if "glosses" not in row:
        raise OptionError("the row ends before its glosses cell")
    if not row.get("video"):
        raise OptionError("the video cell is empty")
    if control := _CONTROL.search(row["glosses"]):
        raise OptionError(f"the glosses hold the invisible character {control[0]!r}; delete it")
    return row


def _sentence(row: dict[str, str], video: Path, excerpt: Excerpt, origin: str) -> Sentence:
    name, glosses, signer = (
        unicodedata.normalize("NFC", row.get(column, "")) for column in ("id", "glosses", "signer")
    )
    return Sentence(name or origin, video, tuple(glosses.split()), signer, excerpt, origin)


def _has_decimal_commas(columns: Columns, table: Table) -> bool:
    """Whether some number, such as 1,5 or 0,250, can be read in no other way."""
    places = [at for at, name in enumerate(columns.names) if name in _NUMBERS]
    numbers = (cells[at] for _, cells in table.rows for at in places if at < len(cells))
    return any(_DECIMAL_COMMA.fullmatch(n) and not _MAY_BE_THOUSANDS.fullmatch(n) for n in numbers)


def _excerpt(row: dict[str, str], columns: Columns, decimal_commas: bool) -> Excerpt:
    where = {name: row[name] for name in Excerpt.model_fields if row.get(name)}
    for name in _NUMBERS:
        number = where.get(name, "")
        # The mark that the file does not use for decimals may group thousands.
        if _MAY_BE_THOUSANDS.fullmatch(number) and ("," in number) != decimal_commas:
            whole, mark = re.sub("[.,]", "", number), "," if decimal_commas else "."
            fraction = re.sub("[.,]", mark, number)
            raise OptionError(f"{name}: {number!r} is ambiguous; write {fraction} or {whole}")
        if grouped := _GROUPED.fullmatch(number):
            where[name] = number.replace(grouped[1], "").replace(",", ".")
        elif _DECIMAL_COMMA.fullmatch(number):
            where[name] = number.replace(",", ".")
    for name in where.keys() & columns.milliseconds:
        with suppress(ArithmeticError):  # Excerpt names what is not a number.
            where[name] = str(Decimal(where[name]) / 1000)
    return Excerpt.checked(**where)
