"""From a folder of clips to a corpus that has its own copy of each."""

import re
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from signgloss.corpus.paths import name_key
from signgloss.corpus.prepare.clips.footage import ClipOptions, find_footage
from signgloss.corpus.prepare.clips.splits import by_signer, by_take
from signgloss.corpus.prepare.draft import Draft, Entry
from signgloss.errors import CorpusError, listed
from signgloss.files import is_dir
from signgloss.progress import track
from signgloss.video.frame_folder import frame_names


def import_clips(source: Path, options: ClipOptions, draft: Draft) -> None:
    found = find_footage(source, options)
    draft.left_out += found.left_out
    draft.notes += found.notes
    draft.splicing = found.splicing
    glosses = {clip.glosses[0] for clip in found.clips}
    if len(glosses) < 2:
        raise CorpusError(f"a corpus needs clips of at least two glosses, not only {min(glosses)}")
    divide = by_signer if any(clip.signer for clip in found.clips) else by_take
    splits = divide(found.clips, found.sentences, options.seed, draft)
    splits |= dict.fromkeys(found.no_signing, "train")
    if unchecked := glosses - {g for s in splits if splits[s] == "dev" for g in s.glosses}:
        draft.notes.append(f"dev has no recording of {listed(sorted(unchecked))}")
    homes = {s.video: f"clips/{s.id}" for s in found.clips if s in splits}
    homes |= {s.video: f"sentences/{s.video.name}" for s in found.sentences if s in splits}
    homes |= {s.video: f"no-signing/{s.video.name}" for s in found.no_signing}
    copies = _copy(homes, draft.folder)
    for s, split in splits.items():
        video, length = copies[s.video], found.lengths[s]
        draft.add(split, Entry(s.id, video, s.glosses, s.signer, length, excerpt=s.excerpt))


def _copy(homes: Mapping[Path, str], corpus: Path) -> dict[Path, Path]:
    """Each video goes to its home, or near it: to a name that is its own on any kind of disk."""
    copies, taken = {}, set[str]()
    for video, home in track(homes.items(), "copying videos"):
        # A manifest cannot name a file with a backslash or a line break in it.
        target = wanted = Path(re.sub(r"[\\\x00-\x1f]| $", "_", home))
        numbers = count(2)
        while (key := name_key(str(target), any_case=True)) in taken:
            target = wanted.with_stem(f"{wanted.stem}-{next(numbers)}")
        taken.add(key)
        copies[video] = target
        for name in frame_names(video) if is_dir(video) else [""]:
            (corpus / target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(video / name, corpus / target / name)
    return copies
