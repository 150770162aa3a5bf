"""Keeping each recording, and each signer who is named, to one split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from signgloss.corpus.prepare.clips.recordings import Recording
from signgloss.corpus.prepare.draft import SPLITS, Draft
from signgloss.corpus.prepare.splits import NO_SIGNER, assign_splits
from signgloss.errors import CorpusError, listed


def by_signer(
    recordings: Sequence[Recording], signers: Mapping[Recording, str], seed: int, draft: Draft
) -> dict[Recording, str]:
    """A recording that names no signer may show one who is held out, so it gets no split."""
    _leave_out_unnamed(recordings, signers, draft)
    glosses: dict[str, set[str]] = defaultdict(set)
    for recording, signer in signers.items():
        glosses[signer] |= {recording.gloss}
    splits = assign_splits(glosses, seed)
    if "dev" not in splits.values():
        raise CorpusError(
            f"no signer can be held out for dev: each of {listed(sorted(glosses))} has a gloss "
            "that no one else recorded. Add recordings, or pass --no-signers"
        )
    members = {split: sorted(s for s in splits if splits[s] == split) for split in SPLITS}
    sides = "; ".join(f"{split}: {listed(names)}" for split, names in members.items() if names)
    draft.notes.append(f"split by signer, as the file names give them ({sides})")
    return {r: splits[signers[r]] for r in recordings if r in signers}


def _leave_out_unnamed(
    recordings: Sequence[Recording], signers: Mapping[Recording, str], draft: Draft
) -> None:
    unnamed = [recording for recording in recordings if recording not in signers]
    lost = {r.gloss for r in unnamed} - {r.gloss for r in signers}
    if lost or len(unnamed) > len(signers):
        which = f"all clips of {listed(sorted(lost))}" if lost else "most clips"
        raise CorpusError(
            f"{which} name no signer ({listed([r.name for r in unnamed])}), so signers cannot be "
            "kept to one split. Put the signer in their names, or pass --no-signers"
        )
    for recording in unnamed:
        draft.leave_out(recording.name, NO_SIGNER)


def by_recording(recordings: Sequence[Recording], seed: int, draft: Draft) -> dict[Recording, str]:
    groups: dict[str, dict[str, set[str]]] = defaultdict(dict)
    # 1.mov and 1.mp4 are likely one recording.
    name_of = {recording.stem: recording.name for recording in recordings}
    for recording in recordings:
        groups[recording.gloss][name_of[recording.stem]] = {recording.gloss}
    splits: dict[str, str] = {}
    for names in groups.values():
        splits |= assign_splits(names, seed)
    if "dev" not in splits.values():
        raise CorpusError(
            "there are too few recordings: each gloss has one, and dev needs others than train. "
            "Record each sign at least twice"
        )
    draft.notes.append(
        "split by recording, with no signers told apart; "
        "scores on dev and test may not hold for a new signer"
    )
    return {recording: splits[name_of[recording.stem]] for recording in recordings}
