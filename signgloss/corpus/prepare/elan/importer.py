"""From ELAN files and their videos to a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.draft import SPLITS, Draft, Entry, Length
from signgloss.corpus.prepare.elan.joining import join
from signgloss.corpus.prepare.elan.media import Library, is_eaf
from signgloss.corpus.prepare.elan.sentences import (
    TOUCHING_SECONDS,
    Passage,
    Spaces,
    by_pause,
    by_sentence,
    glosses_in,
    merge_tiers,
)
from signgloss.corpus.prepare.elan.unedited import is_unedited
from signgloss.corpus.prepare.folders import existing, files_under, originals
from signgloss.corpus.prepare.lengths import file_length
from signgloss.corpus.prepare.splits import NO_SIGNER, assign_splits
from signgloss.errors import CorpusError, OptionError, VideoError, listed
from signgloss.files import is_dir
from signgloss.formats.elan.document import Annotation, Document, Media
from signgloss.model.search.timing import fewest_frames
from signgloss.progress import track
from signgloss.video import first_picture_time


@dataclass(frozen=True)
class ElanOptions:
    gloss_tiers: Sequence[str]
    sentence_tier: str | None = None
    media: Path | None = None
    camera: str | None = None
    spaces: Spaces | None = None
    pause: float = 2.0
    signers: bool = True
    seed: int = 0
    checked: Sequence[Path] = ()
    """Files, or folders of them, in which a person found what was recognised to be right."""
    add_to: Path | None = None
    """A corpus whose sentences and splits the new one starts from."""


def import_elan(source: Path, options: ElanOptions, draft: Draft) -> None:
    source = existing(source)
    root = source if is_dir(source) else source.parent
    files = list(files_under(root))
    eafs = [p for p in files if is_eaf(p)] if is_dir(source) else [source]
    if not eafs:
        raise CorpusError(f"{source} holds no .eaf file")
    library = Library(files_under(existing(options.media)) if options.media else files)
    options = replace(options, checked=[existing(path) for path in options.checked])
    tiers: dict[str, None] = {}
    entries: list[Entry] = []
    for path in track(eafs, "reading"):
        name = path.relative_to(root).as_posix()
        try:
            document = Document(path)
            tiers |= dict.fromkeys(document.tiers)
            entries += _File(path, name, document, options, draft).entries(library)
        except (CorpusError, OptionError) as error:
            draft.leave_out(name, error)
    _blame_tiers(list(tiers), options, draft)
    # A copy of a video in dev would be scored as if it were new.
    original = originals(entry.video for entry in entries)
    entries = [replace(entry, video=original[entry.video]) for entry in entries]
    entries = _without_repeats(entries, draft)
    if options.add_to:
        join(existing(options.add_to), entries, draft)
    else:
        _split(entries, options, draft)


def _blame_tiers(tiers: list[str], options: ElanOptions, draft: Draft) -> None:
    """A name that no file has is mistyped, which is better said once."""
    present = f"the tiers are {', '.join(map(repr, tiers))}"
    known = {words(tier) for tier in tiers}
    named = [name for name in (*options.gloss_tiers, options.sentence_tier) if name]
    wrong = [name for name in named if words(name) not in known]
    if tiers and (wrong or not options.gloss_tiers):
        draft.left_out.clear()
        cause = f"there is no tier {wrong[0]!r}" if wrong else "name a tier with --gloss-tier"
        raise CorpusError(f"{cause}; {present}")


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    document: Document
    options: ElanOptions
    draft: Draft

    def entries(self, library: Library) -> Iterator[Entry]:
        tiers = self._gloss_tiers()
        signer = self._signer(tiers)
        passages = self._passages(merge_tiers(list(tiers.values())))
        media = library.video_of(self.path, self.document.links, self.options.camera)
        try:
            whole, begins = file_length(media.path), first_picture_time(media.path)
        except VideoError as error:
            raise CorpusError(f"{media.path}: {error}") from None
        if media.remark:
            self.draft.notes.append(f"{self.name}: {media.remark}")
        stem = "_".join(words(self.name.rpartition(".")[0] or self.name))
        for number, passage in enumerate(passages, 1):
            label = stem if len(passages) == 1 else f"{stem}-{number}"
            try:
                entry = Entry(label, media.path, self._glosses(passage), signer, whole)
                yield _cut(entry, passage, media, begins)
            except CorpusError as error:
                self.draft.leave_out(f"{self.name}, sentence {passage.sentence}", error)

    def _gloss_tiers(self) -> dict[str, list[Annotation]]:
        """Those that have glosses. A file may well have none for one hand."""
        found = {name: self.document.find_tier(name) for name in self.options.gloss_tiers}
        tiers = [tier for tier in dict.fromkeys(found.values()) if tier is not None]
        if not tiers:
            raise CorpusError(self.document.lacks(list(found)))
        if missing := [name for name, tier in found.items() if tier is None]:
            self.draft.notes.append(f"{self.name}: {self.document.lacks(missing)}")
        filled = {tier: glosses for tier in tiers if (glosses := self._annotations(tier))}
        if not filled:
            raise CorpusError(f"tier {' and '.join(map(repr, tiers))} has no glosses")
        checked = any(map(self.path.resolve().is_relative_to, self.options.checked))
        if not checked and any(is_unedited(self.document, tier) for tier in filled):
            raise CorpusError(
                "its glosses are signgloss's own unedited output. Correct them or, if a person "
                "has found them right, name the file or its folder with --checked"
            )
        return filled

    def _annotations(self, tier: str) -> list[Annotation]:
        glosses = []
        for gloss in self.document.annotations(tier):
            if words(gloss.text):
                glosses.append(gloss)
            else:
                self.draft.leave_out(f"{self.name}, gloss at {gloss.start:.2f} s", "it is empty")
        return glosses

    def _signer(self, tiers: Iterable[str]) -> str:
        if not self.options.signers:
            return ""
        names = {n.casefold(): n for n in map(self.document.participant, tiers) if n}
        if len(names) > 1:
            raise CorpusError(
                f"its gloss tiers belong to {' and '.join(names.values())}, and a sentence has one "
                "signer. Name one signer's tiers or, if these are one person, pass --no-signers"
            )
        return next(iter(names.values()), "")

    def _passages(self, glosses: list[Annotation]) -> list[Passage]:
        if not self.options.sentence_tier:
            return by_pause(glosses, self.options.pause)
        sentences = self.document.annotations(self.document.tier(self.options.sentence_tier))
        passages, strays = by_sentence(glosses, sentences)
        for gloss in strays:
            self.draft.leave_out(f"{self.name}, gloss {gloss}", "it is in no sentence")
        return passages

    def _glosses(self, passage: Passage) -> tuple[str, ...]:
        glosses: list[str] = []
        for gloss in passage.glosses:
            glosses += glosses_in(gloss, self.options.spaces)
            if len(words(gloss.text)) > 1 and not self.options.spaces:
                self.draft.notes.append(
                    f"{self.name}: {gloss} became the one gloss {glosses[-1]}; "
                    "--spaces split would make it several"
                )
        if not glosses:
            raise CorpusError("it has no glosses")
        return tuple(glosses)


def _cut(entry: Entry, passage: Passage, media: Media, begins: float) -> Entry:
    """From the whole video, whose picture `begins` at that second, to the passage's part of it."""
    whole, name = entry.length, media.path.name
    ends = begins + whole.seconds
    if passage.glosses[-1].start + media.origin >= ends:
        raise CorpusError(f"it runs past the end of {name} ({ends:.2f} s)")
    if begins and min(gloss.end for gloss in passage.glosses) + media.origin <= begins:
        raise CorpusError(f"it has a gloss before the first picture of {name} ({begins:.2f} s)")
    start, end = (min(max(begins, time + media.origin), ends) for time in passage.span)
    frames = round((end - start) * whole.frames / whole.seconds)
    if frames < (needed := fewest_frames(entry.glosses)):
        raise CorpusError(f"its glosses need {needed} frames, and it has {frames}")
    return replace(entry, length=Length(frames, end - start), span=(start, end))


def _without_repeats(entries: list[Entry], draft: Draft) -> list[Entry]:
    firsts: dict[object, Entry] = {}
    for entry in entries:
        first = firsts.setdefault((entry.video, entry.span), entry)
        if first is not entry:
            draft.leave_out(entry.id, f"{first.id} is the same stretch of the same video")
    return list(firsts.values())


def _split(entries: list[Entry], options: ElanOptions, draft: Draft) -> None:
    """By the largest unit of which there are two: signer, video or sentence."""
    if len(entries) < 2:
        raise CorpusError(f"train and dev need a sentence each, and {len(entries)} can be used")
    videos: dict[Path, str] = {}
    spellings: dict[str, str] = {}
    entries = [
        replace(e, signer=spellings.setdefault(e.signer.casefold(), e.signer)) for e in entries
    ]
    units = {
        "signer": [entry.signer for entry in entries],
        "video": [videos.setdefault(entry.video, entry.id) for entry in entries],
        "sentence": [f"{entry.id} {entry.span}" for entry in entries],
    }
    unit, keys = next((u, keys) for u, keys in units.items() if len(set(keys) - {""}) > 1)
    splits = assign_splits(_kept_in_train(entries, keys), options.seed)
    placed = []
    for entry, key in zip(entries, keys, strict=True):
        if key:
            placed.append((entry, splits[key]))
        else:
            draft.leave_out(entry.id, NO_SIGNER)
    _add_apart(placed, draft)
    if unit != "signer":
        draft.notes.append(f"split by {unit}, with no signers told apart")
        return
    held_out = listed([f"{key} ({split})" for key, split in splits.items() if split != "train"])
    draft.notes.append(f"split by signer, taken from the tier's participant; held out {held_out}")


def _kept_in_train(entries: list[Entry], keys: list[str]) -> dict[str, set[str]]:
    """The glosses of each group that shares none with another, and so is of no use as dev."""
    groups: dict[str, set[str]] = defaultdict(set)
    for entry, key in zip(entries, keys, strict=True):
        if key:
            groups[key].update(entry.glosses)
    uses = Counter(gloss for glosses in groups.values() for gloss in glosses)
    apart = {key for key, glosses in groups.items() if all(uses[g] == 1 for g in glosses)}
    if len(apart) == len(groups):
        apart.clear()
    return {key: glosses if key in apart else set() for key, glosses in groups.items()}


def _add_apart(placed: list[tuple[Entry, str]], draft: Draft) -> None:
    """Two files may annotate one stretch of video, which must not land in two splits."""
    furthest: dict[tuple[Path, str], tuple[float, str]] = {}
    clashes = {}
    for entry, split in sorted(placed, key=lambda each: each[0].span or (0, 0)):
        video, (start, end) = entry.video, entry.span or (0, 0)
        reached, other = max(furthest.get((video, s), (0, "")) for s in SPLITS if s != split)
        if reached - start > TOUCHING_SECONDS:
            clashes[entry.id] = other
        else:
            furthest[video, split] = max(furthest.get((video, split), (0, "")), (end, entry.id))
    for entry, split in placed:
        if entry.id in clashes:
            draft.leave_out(entry.id, f"it overlaps {clashes[entry.id]}, which is in another split")
        else:
            draft.add(split, entry)
