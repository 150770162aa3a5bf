"""Everything there is to learn from: clips, real sentences, and video without signing."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low

from signgloss.corpus.clock import clock_warning
from signgloss.corpus.info import Splicing
from signgloss.corpus.manifest import Sentence, read_manifest
from signgloss.corpus.prepare.clips.clip import Clip
from signgloss.corpus.prepare.clips.layout import list_clips, well_named
from signgloss.corpus.prepare.clips.signers import name_signers, same_signer
from signgloss.corpus.prepare.draft import Length, Remarks
from signgloss.corpus.prepare.folders import existing, files_under, originals
from signgloss.corpus.prepare.lengths import excerpt_length, file_length
from signgloss.corpus.prepare.writer import with_causes
from signgloss.errors import CorpusError, OptionError, VideoError, VideoLimitError, listed
from signgloss.files import is_dir, is_file
from signgloss.machine import usable_cores
from signgloss.model.search.timing import STRIDE
from signgloss.options import Excerpt
from signgloss.progress import track
from signgloss.video.limits import Limits

# Training time grows with the rate, and ten frames a second show a sign of ordinary length.
_USUAL_FPS = 10
_FRAMES_A_SIGN = 2 * STRIDE
# With the frame that joins it to the next, a sign must fill one step of the model.
_FEWEST_FRAMES = STRIDE - 1
_MOST_SECONDS = 30


@dataclass(frozen=True)
class ClipOptions:
    sentences: int | None = None
    fps: float | None = None
    seed: int = 0
    signers: bool = True
    signer_pattern: str | None = None
    manifest: Path | None = None
    no_signing: Path | None = None


@dataclass
class Found(Remarks):
    clips: list[Sentence]
    sentences: list[Sentence]
    no_signing: list[Sentence]
    splicing: Splicing
    lengths: dict[Sentence, Length]


def find_footage(source: Path, options: ClipOptions) -> Found:
    """The usable video, where it lies. One clip of one sign is enough."""
    remarks = Remarks()
    try:
        return _find(source, options, remarks)
    except CorpusError as error:
        raise with_causes(error, remarks) from None


def usual_count(glosses: int) -> int:
    """280 for 8 glosses and 1,000 for 100; never fewer than show each gloss about 18 times."""
    return max(10 * round(10 * math.sqrt(glosses)), 4 * glosses)


def _find(source: Path, options: ClipOptions, remarks: Remarks) -> Found:
    pattern = _compiled(options.signer_pattern)
    real = _real_sentences(options.manifest, remarks) if options.manifest else []
    idle = _idle_videos(options.no_signing, source, remarks) if options.no_signing else []
    others = [*filter(None, [options.manifest, options.no_signing]), *(s.video for s in real)]
    named = list_clips(source, {path.resolve() for path in others}, pattern, remarks)
    usable, fps = _usable_clips(named, options.fps, remarks)
    signers = name_signers(list(usable), pattern) if options.signers else {}
    clips = {
        Sentence(c.name, c.path, (c.gloss,), signers.get(c, ""), Excerpt(), f"gloss {c.gloss}"): n
        for c, n in usable.items()
    }
    real = _with_signers(real, set(signers.values()), options, remarks)
    sentences = _usable_extras(real, list(clips), options.manifest, remarks)
    no_signing = _usable_extras(idle, [*clips, *sentences], options.no_signing, remarks)
    glosses = sorted({clip.gloss for clip in usable})
    remarks.notes.append(f"the clips give the glosses {listed(glosses, len(glosses))}")
    return Found(
        list(clips),
        list(sentences),
        list(no_signing),
        Splicing(sentences=options.sentences or usual_count(len(glosses)), fps=fps),
        clips | sentences | no_signing,
        left_out=remarks.left_out,
        notes=remarks.notes,
    )


def _compiled(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except re.error as error:
        raise OptionError(f"--signer-pattern is not a regular expression: {error}") from None


def _usable_clips(
    clips: list[Clip], fps: float | None, remarks: Remarks
) -> tuple[dict[Clip, Length], float]:
    """And the model's rate, which says how short is too short."""
    lengths = _measured(_clip_length, {clip: clip.name for clip in clips}, remarks)
    lengths = {clip: lengths[clip] for clip in _without_copies(list(lengths), remarks)}
    if not lengths:
        raise CorpusError("there is no usable clip")
    native = round(median_low(length.frames / length.seconds for length in lengths.values()))
    enough = round(_FRAMES_A_SIGN / median_low(length.seconds for length in lengths.values()))
    fps = fps or max(1, min(native, max(_USUAL_FPS, enough)))
    for clip in [c for c, length in lengths.items() if length.seconds * fps < _FEWEST_FRAMES - 0.5]:
        del lengths[clip]
        cause = f"it is too short: under {_FEWEST_FRAMES} frames at {fps:g} fps"
        remarks.leave_out(clip.name, cause)
    if not lengths:
        raise CorpusError("every clip is too short")
    for gloss in sorted({clip.gloss for clip in clips} - {clip.gloss for clip in lengths}):
        remarks.leave_out(gloss, "none of this gloss's clips is usable")
    return lengths, fps


def _clip_length(clip: Clip) -> Length:
    length = file_length(_plain_file(clip.path), until=2 * _MOST_SECONDS)
    if round(length.seconds, 1) > _MOST_SECONDS:
        raise VideoLimitError(f"it lasts over {_MOST_SECONDS} seconds, too long for one sign")
    return length


def _plain_file(path: Path) -> Path:
    # Opening a pipe would wait for ever.
    if not is_file(path):
        raise VideoError("there is no such file, or it is not a plain one")
    return path


def _measured[Video](
    measure: Callable[[Video], Length], names: Mapping[Video, str], remarks: Remarks
) -> dict[Video, Length]:
    def attempt(video: Video) -> Length | str:
        try:
            return measure(video)
        except (VideoError, OptionError) as error:
            return str(error)

    lengths = {}
    pool = ThreadPoolExecutor(usable_cores())
    try:
        outcomes = track(pool.map(attempt, names), "opening videos", len(names))
        for video, outcome in zip(names, outcomes, strict=True):
            if isinstance(outcome, str):
                remarks.leave_out(names[video], outcome)
            else:
                lengths[video] = outcome
    finally:
        pool.shutdown(cancel_futures=True)
    return lengths


def _without_copies(clips: list[Clip], remarks: Remarks) -> list[Clip]:
    firsts, by_content = originals(clip.path for clip in clips), defaultdict(list)
    for clip in clips:
        by_content[firsts[clip.path]].append(clip)
    kept = []
    for same in by_content.values():
        first, *copies = sorted(same, key=lambda clip: len(clip.name))
        if rival := next((copy for copy in copies if copy.gloss != first.gloss), None):
            remarks.leave_out(first.name, f"the same file is also under {rival.gloss}")
        else:
            kept.append(first)
        for copy in copies:
            remarks.leave_out(copy.name, f"it is a copy of {first.name}")
    return kept


def _real_sentences(manifest: Path, remarks: Remarks) -> list[Sentence]:
    sentences = read_manifest(manifest)
    if warning := clock_warning(manifest, sentences):
        remarks.notes.append(warning)
    # A row with no id has its origin for one, which has this machine's path in it.
    return [
        replace(s, id=s.id.replace(str(manifest), manifest.name), video=s.video.absolute())
        for s in sentences
    ]


def _with_signers(
    sentences: list[Sentence], known: set[str], options: ClipOptions, remarks: Remarks
) -> list[Sentence]:
    """One person must have one name, or they could be both held out and trained on."""
    if not options.signers:
        return [replace(sentence, signer="") for sentence in sentences]
    names, new = {"": ""}, list[str]()
    for typed in sorted({sentence.signer for sentence in sentences} - {""}):
        same = same_signer(typed, known) or same_signer(typed, new, strictly=True)
        names[typed] = same or typed
        if not same:
            new.append(typed)
        elif same.casefold() != typed.casefold():
            remarks.notes.append(f"the manifest's signer {typed} is taken to be {same}")
    if known and new:
        remarks.notes.append(
            f"the manifest's signers {listed(new)} are taken to be other people than "
            f"the clips' {listed(sorted(known))}; if not, spell them alike"
        )
    return [replace(sentence, signer=names[sentence.signer]) for sentence in sentences]


def _idle_videos(folder: Path, source: Path, remarks: Remarks) -> list[Sentence]:
    root = existing(folder)
    if not is_dir(root) or existing(source).is_relative_to(root):
        raise CorpusError(f"--no-signing {folder} should be a folder with no clips of signs in it")
    return [
        Sentence(path.relative_to(root.parent).as_posix(), path, (), "", Excerpt(), "no signing")
        for path in well_named(files_under(root), root.parent, remarks)
    ]


def _usable_extras(
    extras: list[Sentence], earlier: Sequence[Sentence], given: Path | None, remarks: Remarks
) -> dict[Sentence, Length]:
    """Those that can be read and are not there already. `given` is where they come from."""
    names = {s: s.id if s.video.name in s.id else f"{s.id} ({s.video.name})" for s in extras}
    lengths = _measured(_extra_length, names, remarks)
    files = originals(s.video for s in [*earlier, *lengths] if is_file(s.video)) if extras else {}
    firsts: dict[tuple[Path, Excerpt], Sentence] = {}
    kept = {}
    for sentence in [*earlier, *lengths]:
        content = files.get(sentence.video, sentence.video), sentence.excerpt
        first = firsts.setdefault(content, sentence)
        if sentence not in lengths:
            continue
        if first is not sentence:
            remarks.leave_out(names[sentence], f"it is a copy of {first.id}")
        elif lengths[sentence].seconds < Limits.seconds:
            kept[sentence] = lengths[sentence]
        elif sentence.glosses:
            remarks.leave_out(names[sentence], f"it lasts over {Limits.seconds:g} seconds")
        else:
            remarks.notes.append(f"of {names[sentence]}, only the first hour is used")
            kept[_first_hour(sentence)] = _extra_length(_first_hour(sentence))
    if given and not kept:
        raise CorpusError(f"{given} has no usable video")
    return kept


def _extra_length(sentence: Sentence) -> Length:
    video = sentence.video if is_dir(sentence.video) else _plain_file(sentence.video)
    try:
        return excerpt_length(video, sentence.excerpt)
    except VideoLimitError:
        if sentence.glosses:
            raise
        return excerpt_length(video, _first_hour(sentence).excerpt)


def _first_hour(idle: Sentence) -> Sentence:
    """As much as the reader takes."""
    end = idle.excerpt.start + Limits.seconds
    return replace(idle, excerpt=idle.excerpt.model_copy(update={"end": end}))
