"""Writing CSV that a spreadsheet shows as text, and taking that protection off again."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from signgloss.errors import CorpusError

ESCAPED = "escaped"
"""The column that names a row's protected cells. Any other apostrophe is the user's own."""

_FORMULA_STARTS = tuple("=+-@")


def write_table(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    """Columns come in the first row's order."""
    safe = [_escape(row) for row in rows]
    text = io.StringIO()
    columns = dict.fromkeys(name for row in safe for name in row)
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(safe)
    content = text.getvalue()
    try:
        # Without a byte-order mark, Excel takes UTF-8 for the local code page.
        path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig"))
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 30) : error.end + 30]
        raise CorpusError(f"a file name is not UTF-8, near {near!r}; rename it") from None


def unescape(row: Mapping[str, str]) -> dict[str, str]:
    escaped = row.get(ESCAPED, "").split()
    return {name: cell.removeprefix("'") if name in escaped else cell for name, cell in row.items()}


def _escape(row: Mapping[str, str]) -> Mapping[str, str]:
    formulas = {name: f"'{cell}" for name, cell in row.items() if cell.startswith(_FORMULA_STARTS)}
    return {**row, **formulas, ESCAPED: " ".join(formulas)} if formulas else row
