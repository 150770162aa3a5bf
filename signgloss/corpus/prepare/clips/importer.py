"""From one folder of clips a gloss to a corpus of spliced sentences."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from signgloss.corpus.footage import look_at
from signgloss.corpus.prepare.clips.footage import Form, shrink, splice
from signgloss.corpus.prepare.clips.recordings import Recording, find_recordings
from signgloss.corpus.prepare.clips.sentences import deal, usual_count
from signgloss.corpus.prepare.clips.signers import name_signers
from signgloss.corpus.prepare.clips.splits import by_recording, by_signer
from signgloss.corpus.prepare.draft import SPLITS, Draft, Entry, Length
from signgloss.corpus.spreadsheet import write_table
from signgloss.errors import CorpusError, VideoError, listed
from signgloss.machine import usable_cores
from signgloss.options import Excerpt
from signgloss.progress import track

SIGNS = "signs.csv"


@dataclass(frozen=True)
class ClipOptions:
    sentences: int | None = None
    fps: float | None = None
    seed: int = 0
    signers: bool = True
    signer_pattern: str | None = None


class _Sentence(NamedTuple):
    id: str
    split: str
    signer: str
    signs: list[Recording]

    @property
    def video(self) -> Path:
        return Path("videos", f"{self.id}.mp4")


def import_clips(source: Path, options: ClipOptions, draft: Draft) -> None:
    found = find_recordings(source, draft)
    looks = _usable(
        lambda recording: look_at(recording.path, Excerpt()), found, "opening clips", draft
    )
    form = Form.suiting(list(looks.values()), options.fps)
    with tempfile.TemporaryDirectory(dir=draft.folder) as scratch:
        small = {recording: Path(scratch, f"{at}.mp4") for at, recording in enumerate(looks)}
        frames = _usable(lambda r: shrink(r.path, small[r], form), list(looks), "reading", draft)
        sentences = list(_compose(list(frames), options, draft))

        def make(sentence: _Sentence) -> int:
            return splice([small[r] for r in sentence.signs], draft.folder / sentence.video, form)

        (draft.folder / "videos").mkdir()
        for s, count in zip(sentences, _each(make, sentences, "splicing", draft), strict=True):
            glosses, length = tuple(r.gloss for r in s.signs), Length(count, count / form.fps)
            draft.add(s.split, Entry(s.id, s.video, glosses, s.signer, length))
    write_table(draft.folder / SIGNS, [r for s in sentences for r in _signs(s, frames, form.fps)])
    for gloss in sorted({r.gloss for r in found} - {r.gloss for r in frames}):
        draft.leave_out(gloss, "none of this gloss's clips is usable")
    used = {recording for sentence in sentences for recording in sentence.signs}
    draft.notes.append(
        f"spliced {len(used)} recordings into {form.width}x{form.height} video "
        f"at {form.fps:g} fps; {SIGNS} says where each is"
    )


def _each[Job, Outcome](
    work: Callable[[Job], Outcome], jobs: Sequence[Job], description: str, draft: Draft
) -> list[Outcome]:
    pool = ThreadPoolExecutor(usable_cores())
    try:
        return list(track(pool.map(work, jobs), description, len(jobs)))
    finally:
        pool.shutdown(cancel_futures=True)


def _usable[Outcome](
    read: Callable[[Recording], Outcome], recordings: list[Recording], step: str, draft: Draft
) -> dict[Recording, Outcome]:
    def attempt(recording: Recording) -> Outcome | str:
        try:
            return read(recording)
        except VideoError as error:
            return str(error)

    kept = {}
    for recording, outcome in zip(recordings, _each(attempt, recordings, step, draft), strict=True):
        if isinstance(outcome, str):
            draft.leave_out(recording.name, outcome)
        else:
            kept[recording] = outcome
    if len({recording.gloss for recording in kept}) < 2:
        raise CorpusError("sentences need usable clips of at least two glosses")
    return kept


def _compose(
    recordings: list[Recording], options: ClipOptions, draft: Draft
) -> Iterator[_Sentence]:
    signers = name_signers(recordings, options.signer_pattern) if options.signers else {}
    if signers:
        splits = by_signer(recordings, signers, options.seed, draft)
    else:
        splits = by_recording(recordings, options.seed, draft)
    recordings = [recording for recording in recordings if recording in splits]
    glosses = {recording.gloss for recording in recordings}
    draft.notes.append(f"the folders give the glosses {listed(sorted(glosses))}")
    if unchecked := glosses - {r.gloss for r in recordings if splits[r] == "dev"}:
        draft.notes.append(f"dev has no recording of {listed(sorted(unchecked))}")
    wanted = options.sentences or usual_count(len(glosses))
    for split in SPLITS:
        members = {r: signers.get(r, "") for r in recordings if splits[r] == split}
        count = wanted if split == "train" else wanted // 5
        dealt = _deal_by_signer(members, count, random.Random(f"{options.seed} {split}"))
        yield from (_Sentence(f"{split}_{at:04}", split, *s) for at, s in enumerate(dealt))


def _deal_by_signer(
    signers: Mapping[Recording, str], count: int, rng: random.Random
) -> Iterator[tuple[str, list[Recording]]]:
    """A sentence has one signer, and each has a share in proportion to their recordings."""
    pools = defaultdict(list)
    for recording, signer in signers.items():
        pools[signer].append(recording)
    seen = given = 0
    for signer, pool in pools.items():
        seen += len(pool)
        share = count * seen // len(signers) - given
        given += share
        yield from ((signer, signs) for signs in deal(pool, share, rng))


def _signs(
    sentence: _Sentence, frames: Mapping[Recording, int], fps: float
) -> Iterator[dict[str, str]]:
    start = 0
    for sign in sentence.signs:
        end = start + frames[sign]
        times = {"start": f"{start / fps:.3f}", "end": f"{end / fps:.3f}"}
        yield {"id": sentence.id, "gloss": sign.gloss, **times, "recording": sign.name}
        start = end + 1
