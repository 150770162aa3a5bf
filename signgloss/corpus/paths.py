"""Finding a file whose name was written down on another kind of computer."""

import unicodedata
from collections import defaultdict
from pathlib import Path

from signgloss.errors import OptionError
from signgloss.files import exists, is_dir

# PHOENIX-2014 keeps a sentence's frames in <id>/1.
_FRAMES_SUBFOLDER = "1"


def sentence_folder(frames: Path) -> Path:
    """What a folder of frames goes by, judging by its name alone."""
    return frames.parent if frames.name == _FRAMES_SUBFOLDER else frames


def frames_folder(sentence: Path) -> Path:
    return sentence / _FRAMES_SUBFOLDER if is_dir(sentence / _FRAMES_SUBFOLDER) else sentence


def name_key(name: str, *, any_case: bool) -> str:
    return unicodedata.normalize("NFC", name.casefold() if any_case else name)


class Finder:
    """macOS decomposes accents, and Windows ignores case. Each folder is listed at most once."""

    def __init__(self) -> None:
        self._listings: dict[tuple[Path, bool], dict[str, list[str]]] = {}

    def find(self, path: Path, *, any_case: bool = False) -> Path:
        """The path as the disk spells it, or unchanged if nothing is there."""
        if (not any_case and str(path).isascii()) or exists(path, follow_symlinks=False):
            return path
        found = Path()
        for part in path.parts:
            if not exists(found / part, follow_symlinks=False):
                names = self._listed(found, any_case).get(name_key(part, any_case=any_case), [])
                if not names:
                    return path
                if len(names) > 1:
                    raise OptionError(f"{found / part} could be {' or '.join(map(ascii, names))}")
                part = names[0]
            found /= part
        return found

    def _listed(self, folder: Path, any_case: bool) -> dict[str, list[str]]:
        if (folder, any_case) not in self._listings:
            names = defaultdict(list)
            for path in sorted(folder.iterdir()) if is_dir(folder) else []:
                names[name_key(path.name, any_case=any_case)].append(path.name)
            self._listings[folder, any_case] = names
        return self._listings[folder, any_case]
