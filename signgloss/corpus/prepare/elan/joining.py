"""Adding corrected sentences to the corpus that a model was trained on.

Its dev and test stay as they are, so the scores before and after can be compared.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from signgloss.corpus.clock import clock_warning
from signgloss.corpus.info import read_info
from signgloss.corpus.manifest import read_manifest
from signgloss.corpus.prepare.draft import SPLITS, Draft, Entry
from signgloss.corpus.prepare.elan.sentences import TOUCHING_SECONDS
from signgloss.corpus.prepare.folders import originals
from signgloss.corpus.prepare.lengths import excerpt_length
from signgloss.errors import CorpusError, OptionError, VideoError
from signgloss.files import exists, is_file
from signgloss.options import Excerpt
from signgloss.progress import track


def join(corpus: Path, entries: Sequence[Entry], draft: Draft) -> None:
    if not entries:
        raise CorpusError("no sentence can be used")
    info = read_info(corpus)
    draft.protocol, draft.splicing = info.protocol, info.splicing
    for split in SPLITS:
        if exists(manifest := corpus / f"{split}.csv") or split != "test":
            _copy(manifest, split, draft)
    earlier = [(split, entry) for split in draft.splits for entry in draft.splits[split].values()]
    videos = [*(entry.video for _, entry in earlier), *(entry.video for entry in entries)]
    original = originals(filter(is_file, videos))
    by_video = defaultdict(list)
    for split, entry in earlier:
        by_video[original.get(entry.video)].append((split, entry))
    held_out = {entry.signer.casefold() for _, entry in earlier}
    held_out -= {"", *(entry.signer.casefold() for split, entry in earlier if split == "train")}

    added = 0
    for entry in entries:
        same = [each for each in by_video[original[entry.video]] if _overlap(each[1], entry)]
        if others := [f"{other.id} in {split}" for split, other in same if split != "train"]:
            draft.leave_out(entry.id, f"it overlaps {others[0]}")
        elif entry.signer.casefold() in held_out:
            draft.leave_out(entry.id, f"its signer, {entry.signer}, is held out of train")
        else:
            train = draft.splits.setdefault("train", {})
            for _, other in same:
                if train.get(other.id) is other:
                    del train[other.id]
                    draft.notes.append(f"{entry.id} takes the place of {other.id}")
            names = (f"{entry.id}-{number}" if number > 1 else entry.id for number in count(1))
            free = (n for n in names if all(n not in taken for taken in draft.splits.values()))
            draft.add("train", replace(entry, id=next(free)))
            added += 1
    draft.notes.append(f"added {added} sentences to the train split of {corpus}")


def _copy(manifest: Path, split: str, draft: Draft) -> None:
    sentences = read_manifest(manifest)
    # The new corpus would vouch for times that may be wrong.
    if warning := clock_warning(manifest, sentences):
        raise CorpusError(warning.removeprefix("warning: "))
    for number, each in enumerate(track(sentences, f"reading {manifest.name}"), 1):
        name = f"{split}-{number}" if each.id == each.origin else each.id
        try:
            length = excerpt_length(each.video, each.excerpt)
        except (VideoError, OptionError) as error:
            if split != "train":
                raise CorpusError(each.blame(error)) from None
            draft.leave_out(name, each.blame(error))
        else:
            entry = Entry(name, each.video, each.glosses, each.signer, length, excerpt=each.excerpt)
            draft.add(split, entry)


def _overlap(earlier: Entry, new: Entry) -> bool:
    part, (start, end) = earlier.excerpt or Excerpt(), new.span or (0, math.inf)
    return min(end, part.end or math.inf) - max(start, part.start) > TOUCHING_SECONDS
