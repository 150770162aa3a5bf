"""The usable recordings in a folder that has one folder a gloss."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.draft import Draft
from signgloss.corpus.prepare.folders import digest, existing, files_under, visible
from signgloss.errors import CorpusError, listed
from signgloss.files import is_dir
from signgloss.progress import track

_SPLIT_NAMES = {"train", "training", "dev", "val", "valid", "validation", "test", "testing"}
SIGNER_WORDS = "signer|subject|person|participant|speaker|user"


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    name: str
    """Its path within the source, which begins with its gloss's folder."""
    gloss: str

    @property
    def stem(self) -> str:
        """Its name less the extension, which a converted copy shares."""
        return self.name.removesuffix(PurePosixPath(self.name).suffix)


def find_recordings(source: Path, draft: Draft) -> list[Recording]:
    recordings = []
    for recording in _list(_root(source), draft):
        # Python stands a surrogate in for each byte of a name that it cannot decode.
        if re.search(r"[\udc80-\udcff]", recording.name):
            draft.leave_out(ascii(recording.name), "its name is not UTF-8; rename it")
        else:
            recordings.append(recording)
    return _without_copies(recordings, draft)


def _root(source: Path) -> Path:
    root = existing(source)
    # Archives unpack into a folder of their own.
    while is_dir(root) and len(folders := [p for p in visible(root) if is_dir(p)]) == 1:
        root = folders[0]
    if not is_dir(root) or not folders:
        raise CorpusError(
            f"{source} should hold a folder of clips for each of two or more glosses, "
            "such as HELP/1.mp4 and DOCTOR/1.mp4"
        )
    # TRAIN and TEST are signs too, so their names alone prove nothing.
    if all(f.name.lower() in _SPLIT_NAMES and _has_folders(f) for f in folders):
        raise CorpusError(
            f"{root} holds {listed([f.name for f in folders])}, which look like splits and not "
            "glosses; name one of them, or merge them, since prepare makes its own splits"
        )
    if 2 * len(signers := [f.name for f in folders if _is_a_signers(f)]) > len(folders):
        raise CorpusError(
            f"{root} holds {listed(signers)}, which look like signers and not glosses; "
            f"give each gloss a folder, as in HELP/{signers[0]}/1.mp4"
        )
    return root


def _has_folders(folder: Path) -> bool:
    return any(map(is_dir, visible(folder)))


def _is_a_signers(folder: Path) -> bool:
    # P1 may as well be a phrase, unless it has folders of its own.
    titles = f"{SIGNER_WORDS}|p" if _has_folders(folder) else SIGNER_WORDS
    return bool(re.fullmatch(rf"({titles})[ _-]?\d+", folder.name.lower()))


def _list(root: Path, draft: Draft) -> Iterator[Recording]:
    for folder in visible(root):
        gloss = "-".join(words(folder.name))
        if not is_dir(folder) or not gloss:
            draft.leave_out(folder.name, "it is not in a gloss's folder")
        elif not (paths := list(files_under(folder))):
            draft.leave_out(folder.name, "the folder has no clips")
        else:
            if folder.name.split() != [folder.name]:
                draft.notes.append(f"a gloss has no spaces, so {folder.name!r} is {gloss}")
            yield from (Recording(p, p.relative_to(root).as_posix(), gloss) for p in paths)


def _without_copies(recordings: list[Recording], draft: Draft) -> list[Recording]:
    by_content: dict[bytes, list[Recording]] = defaultdict(list)
    for recording in track(recordings, "comparing clips"):
        try:
            by_content[_digest(recording.path)].append(recording)
        except OSError as error:
            draft.leave_out(recording.name, f"the file cannot be read: {error.strerror}")
    kept = []
    for same in by_content.values():
        first, *copies = sorted(same, key=lambda recording: len(recording.name))
        if rival := next((copy for copy in copies if copy.gloss != first.gloss), None):
            draft.leave_out(first.name, f"the same file is also under {rival.gloss}")
        else:
            kept.append(first)
        for copy in copies:
            draft.leave_out(copy.name, f"it is a copy of {first.name}")
    return kept


def _digest(path: Path) -> bytes:
    # An empty file or a pipe is no copy of anything.
    if not path.stat().st_size:
        raise OSError(0, "it is empty")
    return digest(path)
