"""RWTH-PHOENIX-Weather: 2014, its signer-independent part SI5, and 2014-T."""

from dataclasses import dataclass, replace
from pathlib import Path

from signgloss.corpus.info import ScoringProtocol
from signgloss.corpus.paths import frames_folder
from signgloss.corpus.prepare.draft import SPLITS, Draft
from signgloss.corpus.prepare.folders import find_release, require_release
from signgloss.corpus.prepare.release import (
    frames_entry,
    note_shortfall,
    read_columns,
    require_folder,
)
from signgloss.progress import track

_FPS = 25
_FRAMES = "features/fullFrame-210x260px"
_KNOWN_BROKEN = "13April_2011_Wednesday_tagesschau_default-14"


@dataclass(frozen=True)
class _Layout:
    name: str
    table: str
    columns: tuple[str, str, str]
    """Of the id, the signer and the glosses."""
    protocol: ScoringProtocol

    def annotations(self, split: str) -> str:
        return f"annotations/manual/{self.table.format(split)}"


_MULTI_SIGNER = _Layout(
    "PHOENIX-2014 multi-signer", "{}.corpus.csv", ("id", "signer", "annotation"), "phoenix2014"
)
_SI5 = replace(_MULTI_SIGNER, name="PHOENIX-2014 SI5", table="{}.SI5.corpus.csv")
_TRANSLATION = _Layout(
    "PHOENIX-2014-T", "PHOENIX-2014-T.{}.corpus.csv", ("name", "speaker", "orth"), "phoenix2014t"
)


def import_phoenix2014(source: Path, si5: bool, draft: Draft) -> None:
    """The release holds both parts. SI5 is taken when it is asked for, or is all there is."""
    has_multi_signer = not si5 and find_release(source, _MULTI_SIGNER.annotations("train"))
    si5 = si5 or (not has_multi_signer and bool(find_release(source, _SI5.annotations("train"))))
    _import(source, _SI5 if si5 else _MULTI_SIGNER, draft)


def import_phoenix2014t(source: Path, draft: Draft) -> None:
    _import(source, _TRANSLATION, draft)


def _import(source: Path, layout: _Layout, draft: Draft) -> None:
    root = require_release(source, layout.annotations("train"), layout.name)
    frames = require_folder(root / _FRAMES)
    draft.protocol = layout.protocol
    draft.notes.append(f"read {layout.name} from {root}")
    for split in SPLITS:
        rows = list(read_columns(root / layout.annotations(split), *layout.columns))
        for name, signer, glosses in track(rows, f"reading {split}"):
            # Both releases' tables say <id>/1/, and only 2014 has it.
            folder = frames_folder(frames / split / name)
            if entry := frames_entry(name, folder, glosses, signer, _FPS, draft):
                draft.add(split, entry)
        note_shortfall(split, len(rows), draft)
    if _KNOWN_BROKEN in draft.splits.get("train", {}):
        draft.notes.append(
            f"{_KNOWN_BROKEN} is known to be broken; train leaves it out if it cannot be used"
        )
