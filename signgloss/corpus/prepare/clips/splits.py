"""Keeping each take, and each signer who is named, to one split."""

from collections import defaultdict
from collections.abc import Sequence

from signgloss.corpus.manifest import Sentence
from signgloss.corpus.prepare.draft import SPLITS, Remarks
from signgloss.corpus.prepare.splits import NO_SIGNER, assign_splits
from signgloss.errors import CorpusError, listed


def take_of(sentence: Sentence) -> str:
    """Equal for what is likely one recording: 1.mov and 1.mp4, or two excerpts of a video."""
    return sentence.video.with_suffix("").as_posix()


def by_signer(
    clips: Sequence[Sentence], sentences: Sequence[Sentence], seed: int, remarks: Remarks
) -> dict[Sentence, str]:
    """A video that names no signer may show one who is held out, so it gets no split."""
    _refuse_unnamed(clips)
    for sentence in [*clips, *sentences]:
        if not sentence.signer:
            remarks.leave_out(sentence.id, NO_SIGNER)
    glosses: dict[str, set[str]] = defaultdict(set)
    for clip in clips:
        if clip.signer:
            glosses[clip.signer].update(clip.glosses)
    splits = assign_splits(glosses, seed)
    if "dev" not in splits.values():
        raise CorpusError(
            f"no signer can be held out for dev: each of {listed(sorted(glosses))} has a gloss "
            "that no one else recorded. Add clips, or pass --no-signers"
        )
    members = {split: sorted(s for s in splits if splits[s] == split) for split in SPLITS}
    sides = "; ".join(f"{split}: {listed(names)}" for split, names in members.items() if names)
    remarks.notes.append(f"split by signer, as the file names give them ({sides})")
    return {s: splits.get(s.signer, "train") for s in [*clips, *sentences] if s.signer}


def _refuse_unnamed(clips: Sequence[Sentence]) -> None:
    unnamed = [clip for clip in clips if not clip.signer]
    lost = {clip.glosses[0] for clip in unnamed} - {c.glosses[0] for c in clips if c.signer}
    if lost or 2 * len(unnamed) > len(clips):
        which = f"all clips of {listed(sorted(lost))}" if lost else "most clips"
        raise CorpusError(
            f"{which} name no signer ({listed([clip.id for clip in unnamed])}), so signers cannot "
            "be kept to one split. Put the signer in their names, or pass --no-signers"
        )


def by_take(
    clips: Sequence[Sentence], sentences: Sequence[Sentence], seed: int, remarks: Remarks
) -> dict[Sentence, str]:
    """No signer is held out, so every real sentence can be trained on."""
    groups: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(dict)
    # The draw goes by a name that does not change when the source is moved.
    name_of = {take_of(clip): clip.id for clip in clips}
    for clip in clips:
        groups[clip.glosses][name_of[take_of(clip)]] = set(clip.glosses)
    splits: dict[str, str] = {}
    for names in groups.values():
        splits |= assign_splits(names, seed)
    if "dev" not in splits.values():
        raise CorpusError(
            "there are too few recordings: each gloss has one, and dev needs others than train. "
            "Record each sign at least twice"
        )
    remarks.notes.append(
        "split by recording, with no signers told apart; "
        "scores on dev and test may not hold for a new signer"
    )
    return {c: splits[name_of[take_of(c)]] for c in clips} | dict.fromkeys(sentences, "train")
