"""Running an importer, and writing its corpus whole or not at all."""

import os
from collections.abc import Callable
from pathlib import Path

from signgloss.corpus.glosses import unknown_glosses
from signgloss.corpus.info import LOG, CorpusInfo
from signgloss.corpus.prepare.draft import Draft, Entry, Remarks
from signgloss.corpus.spreadsheet import write_table
from signgloss.errors import CorpusError
from signgloss.files import staged_folder

_MOST_SHOWN = 40


def prepare(importer: Callable[[Draft], None], out: Path) -> Draft:
    with staged_folder(out, CorpusError) as folder:
        draft = Draft(folder)
        try:
            importer(draft)
            # Paths that climb with ".." must start from where the corpus really is.
            _write(draft, out.resolve())
        except CorpusError as error:
            raise with_causes(error, draft) from None
    return draft


def with_causes(error: CorpusError, draft: Remarks) -> CorpusError:
    """What was left out is often why too little remains."""
    return CorpusError("\n".join([str(error), *_lines("left out", draft.left_out, _MOST_SHOWN)]))


def remarks(draft: Remarks, most: int | None = _MOST_SHOWN) -> list[str]:
    return [*_lines("left out", draft.left_out, most), *_lines("note", draft.notes, most)]


def _lines(label: str, lines: list[str], most: int | None) -> list[str]:
    """The first and the last ones: an importer ends with its summary."""
    if most and len(lines) > most:
        lines = [*lines[: most // 2], f"({len(lines) - most} more)", *lines[-most // 2 :]]
    return [f"{label}: {line}" for line in lines]


def _write(draft: Draft, home: Path) -> None:
    if empty := [split for split in ("train", "dev") if split not in draft.splits]:
        raise CorpusError(f"no usable sentence is left for {' or '.join(empty)}")
    vocabulary = {gloss for entry in draft.splits["train"].values() for gloss in entry.glosses}
    for split, entries in draft.splits.items():
        signed = (gloss for entry in entries.values() for gloss in entry.glosses)
        if warning := unknown_glosses(split, signed, vocabulary):
            draft.notes.append(warning)
        write_table(draft.folder / f"{split}.csv", [_row(e, home) for e in entries.values()])
    CorpusInfo(protocol=draft.protocol, splicing=draft.splicing).write(draft.folder)
    log = "".join(f"{line}\n" for line in remarks(draft, most=None))
    (draft.folder / LOG).write_text(log, encoding="utf-8", errors="backslashreplace")


def _row(entry: Entry, home: Path) -> dict[str, str]:
    row = {"id": entry.id, "video": _relative(entry.video, home), "signer": entry.signer}
    if entry.span:
        row |= {"start": f"{entry.span[0]:.3f}", "end": f"{entry.span[1]:.3f}"}
    if entry.fps:
        row["fps"] = f"{entry.fps:g}"
    if entry.excerpt:
        row |= {name: str(value) for name, value in entry.excerpt if value}
    return row | {"glosses": " ".join(entry.glosses)}


def _relative(video: Path, home: Path) -> str:
    # Windows has no relative path to another drive.
    if video.anchor != home.anchor:
        return video.as_posix()
    return Path(os.path.relpath(video, home)).as_posix()
