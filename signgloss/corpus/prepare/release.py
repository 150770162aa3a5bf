"""What the importers of public releases share."""

from collections.abc import Iterator
from pathlib import Path

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.draft import Draft, Entry
from signgloss.corpus.prepare.lengths import folder_length
from signgloss.corpus.table import DELIMITERS, read_table
from signgloss.errors import CorpusError, VideoError
from signgloss.files import is_dir


def read_columns(path: Path, *columns: str) -> Iterator[list[str]]:
    """The named cells of each row of a table separated by `|`."""
    table = read_table(path, columns, delimiters="|" + DELIMITERS)
    places = [table.header.index(column) for column in columns]
    for number, cells in table.rows:
        if len(cells) <= max(places):
            raise CorpusError(
                f"{path}, row {number}: it has {len(cells)} of {len(table.header)} cells"
            )
        yield [cells[place] for place in places]


def require_folder(folder: Path) -> Path:
    if not is_dir(folder):
        raise CorpusError(f"the release has no video: {folder} is missing")
    return folder


def frames_entry(
    name: str, folder: Path, glosses: str, signer: str, fps: float, draft: Draft
) -> Entry | None:
    """A sentence that is a folder of frames, unless it has to be left out."""
    if not name or not words(glosses):
        draft.leave_out(name or glosses, "its row has no name or no glosses")
        return None
    try:
        return Entry(name, folder, words(glosses), signer, folder_length(folder, fps), fps)
    except VideoError as error:
        draft.leave_out(name, f"{folder}: {error}")
        return None


def note_shortfall(split: str, listed: int, draft: Draft) -> None:
    kept = len(draft.splits.get(split, {}))
    if split != "train" and kept < listed:
        draft.notes.append(
            f"{split} has {kept} of its {listed} sentences, "
            "so a score on it cannot be compared with published ones"
        )
