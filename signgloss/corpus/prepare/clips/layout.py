"""Which files of a folder are clips, and of which gloss: a folder a sign, or flat names."""

import re
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.clips.clip import Clip
from signgloss.corpus.prepare.clips.flat_names import name_signs, read_names
from signgloss.corpus.prepare.clips.signers import SIGNER_WORDS
from signgloss.corpus.prepare.draft import Remarks
from signgloss.corpus.prepare.folders import VIDEO_SUFFIX, existing, files_under, visible
from signgloss.errors import CorpusError, listed
from signgloss.files import is_dir

_SPLIT_NAMES = {"train", "training", "dev", "val", "valid", "validation", "test", "testing"}
_HOLDS_ANYTHING = re.compile(
    r"(my.?)?(clip|video|movie|sign|recording|download|data)s?|dcim|camera|\d{3}\w{5}", re.I
)


def list_clips(
    source: Path, others: Set[Path], pattern: re.Pattern[str] | None, remarks: Remarks
) -> list[Clip]:
    """`others` are the real paths of files and folders that were given for another purpose."""
    top = root = existing(source)
    if not is_dir(root):
        raise CorpusError(f"{source} is a file; name the folder that holds the clips")
    while True:
        held = _contents(root, others, remarks)
        folders = [path for path in held if is_dir(path)]
        loose = [path for path in held if path not in folders and _is_video(path)]
        flat = len(loose) > sum(_is_video(path) for folder in folders for path in held[folder])
        # Archives unpack into a folder of their own.
        if flat or len(folders) != 1 or _is_one_signs(folders[0], held[folders[0]]):
            break
        for path in loose:
            remarks.leave_out(path.name, "it is not in a gloss's folder")
        root = folders[0]
    if flat:
        for path in held:
            if path not in loose:
                cause = "the clips beside it are not in folders" if path in folders else ""
                remarks.leave_out(path.name, cause or "it is not named as a video file")
        if root != top:
            remarks.notes.append(f"{root.name} is taken to hold the clips, and not to be a sign")
        return read_names(list(well_named(loose, root, remarks)), pattern, remarks)
    if not folders:
        raise CorpusError(
            f"{source} has no clips. Give each sign a folder, as in HELP/1.mp4, "
            "or begin each file's name with its sign, as in HELP_1.mp4"
        )
    _refuse_other_folders(root, folders)
    return list(_by_folder(root, held, remarks))


def well_named(paths: Iterable[Path], root: Path, remarks: Remarks) -> Iterator[Path]:
    for path in paths:
        # Python stands a surrogate in for each byte of a name that it cannot decode.
        if re.search(r"[\udc80-\udcff]", name := path.relative_to(root).as_posix()):
            remarks.leave_out(ascii(name), "its name is not UTF-8; rename it")
        else:
            yield path


def _contents(root: Path, others: Set[Path], remarks: Remarks) -> dict[Path, list[Path]]:
    """The files of each thing in `root`, less the `others` and any folder that is for them."""
    held = {}
    for path in visible(root):
        if path.resolve() in others:
            continue
        files = list(files_under(path)) if is_dir(path) else [path]
        own = [file for file in files if others.isdisjoint(_and_above(file))]
        if 2 * len(own) >= len(files) or any(file.parent != path for file in own):
            held[path] = own
        else:
            for file in own:
                cause = "it is among the manifest's videos, but not in the manifest"
                remarks.leave_out(file.relative_to(root).as_posix(), cause)
    return held


def _and_above(path: Path) -> list[Path]:
    real = path.resolve()
    return [real, *real.parents]


def _is_video(path: Path) -> bool:
    return bool(VIDEO_SUFFIX.fullmatch(path.suffix)) or path.suffix.lower() == ".gif"


def _is_one_signs(folder: Path, files: list[Path]) -> bool:
    """Whether a folder that stands alone is a gloss's."""
    if _HOLDS_ANYTHING.fullmatch(folder.name) or _has_folders(folder):
        return False
    videos = [file for file in files if _is_video(file)]
    if not name_signs(videos, besides=folder.name):
        return True
    if folder.name.isupper():
        raise CorpusError(
            f"{folder.name} may be the only sign, or hold clips named after theirs "
            f"({listed([video.name for video in videos], 3)}). If it is a sign, begin the files' "
            f"names with {folder.name}_; if not, name {folder} as the source"
        )
    return False


def _refuse_other_folders(root: Path, folders: list[Path]) -> None:
    # TRAIN and TEST are signs too, so their names alone prove nothing.
    if all(f.name.lower() in _SPLIT_NAMES and _has_folders(f) for f in folders):
        raise CorpusError(
            f"{root} holds {listed([f.name for f in folders])}, which look like splits and not "
            "glosses; name one of them, or merge them, since signgloss makes its own splits"
        )
    if 2 * len(signers := [f.name for f in folders if _is_a_signers(f)]) > len(folders):
        raise CorpusError(
            f"{root} holds {listed(signers)}, which look like signers and not glosses; "
            f"give each gloss a folder, as in HELP/{signers[0]}/1.mp4"
        )


def _has_folders(folder: Path) -> bool:
    return any(map(is_dir, visible(folder)))


def _is_a_signers(folder: Path) -> bool:
    # P1 may as well be a phrase, unless it has folders of its own.
    titles = f"{SIGNER_WORDS}|p" if _has_folders(folder) else SIGNER_WORDS
    return bool(re.fullmatch(rf"({titles})[ _-]?\d+", folder.name.lower()))


def _by_folder(root: Path, held: dict[Path, list[Path]], remarks: Remarks) -> Iterator[Clip]:
    for folder, files in held.items():
        gloss = "-".join(words(folder.name))
        if not is_dir(folder) or not gloss:
            remarks.leave_out(folder.name, "it is not in a gloss's folder")
        elif not files:
            remarks.leave_out(folder.name, "the folder has no clips")
        else:
            if folder.name.split() != [folder.name]:
                remarks.notes.append(f"a gloss has no spaces, so {folder.name!r} is {gloss}")
            for path in well_named(files, root, remarks):
                label = "_".join(path.with_suffix("").relative_to(folder).parts)
                yield Clip(path, path.relative_to(root).as_posix(), gloss, label)
