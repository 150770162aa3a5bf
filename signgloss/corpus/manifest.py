"""Reading a manifest: a CSV file with a row for each sentence."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from signgloss.model.errors import CorpusError, OptionError
from signgloss.model.options import Excerpt

_REQUIRED = ("video", "glosses")
_KNOWN = (*_REQUIRED, "id", "signer", *Excerpt.model_fields)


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
        return f"{self.origin}: {self.video}: {cause}"


def read_manifest(path: Path) -> list[Sentence]:
    """Every sentence, or an error that lists every wrong row."""
    rows = read_rows(path)
    if problems := [row for row in rows if isinstance(row, str)]:
        raise CorpusError("\n".join(problems))
    return [row for row in rows if isinstance(row, Sentence)]


def read_rows(path: Path) -> list[Sentence | str]:
    """For each row, its sentence or what is wrong with it."""
    rows = _rows(path)
    header = _header(path, next(rows, (1, []))[1])
    found: list[Sentence | str] = []
    first_use: dict[str, int] = {}
    for number, cells in rows:
        origin = f"{path}, row {number}"
        try:
            sentence = _sentence(header, cells, path.parent, origin)
            if (first := first_use.setdefault(sentence.id, number)) != number:
                raise OptionError(f"id {sentence.id!r} is already used in row {first}")
            found.append(sentence)
        except OptionError as error:
            found.append(f"{origin}: {error}")
    if not found:
        raise CorpusError(f"{path} lists no sentences")
    return found


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CorpusError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CorpusError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    number = 0
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for number, cells in enumerate(reader, 1):
            if any(stripped := [cell.strip() for cell in cells]):
                yield number, stripped
    except csv.Error as error:
        raise CorpusError(f"{path}, row {number + 1}: {error}") from None


def _header(path: Path, cells: list[str]) -> list[str]:
    header = [cell.lower() for cell in cells]
    if missing := [name for name in _REQUIRED if name not in header]:
        raise CorpusError(
            f"{path} has no {' or '.join(missing)} column; its first row holds {cells}"
        )
    if doubled := [name for name in _KNOWN if header.count(name) > 1]:
        raise CorpusError(f"{path} has more than one {doubled[0]} column")
    return header


def _sentence(header: list[str], cells: list[str], folder: Path, origin: str) -> Sentence:
    if any(cells[len(header) :]):
        raise OptionError("there are more cells than columns; put quotes around a cell with commas")
    later_lines = [line for cell in cells for line in cell.split("\n")[1:]]
    if any(line.count(mark) >= len(header) - 1 for line in later_lines for mark in ",;\t"):
        raise OptionError("a cell runs on into later rows; is a quote left open?")
    row = dict(zip(header, cells, strict=False))
    if "glosses" not in row:
        raise OptionError("the row ends before its glosses cell")
    if not row.get("video"):
        raise OptionError("the video cell is empty")
    where = {name: row[name] for name in Excerpt.model_fields if row.get(name)}
    return Sentence(
        id=row.get("id") or origin,
        video=folder / row["video"].replace("\\", "/"),
        glosses=tuple(unicodedata.normalize("NFC", row["glosses"]).split()),
        signer=row.get("signer", ""),
        excerpt=Excerpt.checked(**where),
        origin=origin,
    )
