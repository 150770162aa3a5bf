"""CSL-Daily."""

import re
from collections import Counter
from pathlib import Path

from signgloss.corpus.prepare.draft import SPLITS, Draft
from signgloss.corpus.prepare.folders import require_release
from signgloss.corpus.prepare.release import (
    frames_entry,
    note_shortfall,
    read_columns,
    require_folder,
)
from signgloss.errors import CorpusError, listed
from signgloss.files import is_dir
from signgloss.progress import track

_FPS = 30
_LABELS = "sentence_label/video_map.txt"
_SPLIT = "sentence_label/split_1.txt"


def import_csl_daily(source: Path, draft: Draft) -> None:
    root = require_release(source, _LABELS, "CSL-Daily")
    # The frames come as an archive of their own, which is also unpacked beside the labels.
    beside = root / "frames_512x512"
    frames = beside if is_dir(beside) else require_folder(root / "sentence/frames_512x512")
    splits = _read_splits(root / _SPLIT)
    named, uneven = Counter(splits.values()), []
    rows = list(read_columns(root / _LABELS, "name", "length", "gloss"))
    for name, length, glosses in track(rows, "reading"):
        signer = re.search(r"(?<=_)P\d+", name)
        if (split := splits.get(name)) is None:
            draft.leave_out(name, "split_1.txt does not list it")
        elif entry := frames_entry(
            name, frames / name, glosses, signer[0] if signer else "", _FPS, draft
        ):
            draft.add(split, entry)
            uneven += [name] * (length != str(entry.length.frames))
    for name in sorted(splits.keys() - {row[0] for row in rows}):
        draft.leave_out(name, "video_map.txt has no annotation for it")
    for split in SPLITS:
        note_shortfall(split, named[split], draft)
    if uneven:
        draft.notes.append(f"not as many frames as video_map.txt says: {listed(uneven)}")


def _read_splits(path: Path) -> dict[str, str]:
    splits: dict[str, str] = {}
    for name, split in read_columns(path, "name", "split"):
        if split.lower() not in SPLITS:
            raise CorpusError(f"{path}: {name} is in {split!r}, not train, dev or test")
        if splits.setdefault(name, split.lower()) != split.lower():
            raise CorpusError(f"{path}: {name} is in both {splits[name]} and {split}")
    return splits
