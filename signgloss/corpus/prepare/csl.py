"""CSL, the 100 continuous sentences of Huang and colleagues (2018)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from pathlib import Path

from signgloss.corpus.prepare.draft import Draft, Entry, words
from signgloss.corpus.prepare.folders import files_under, require_release
from signgloss.corpus.prepare.lengths import file_length
from signgloss.corpus.prepare.release import require_folder
from signgloss.corpus.prepare.segmentation import divide
from signgloss.model.errors import CorpusError, OptionError, VideoError, listed
from signgloss.model.files import read_text

_SPLIT_I = {f"P{number}" for number in range(41, 51)}
# Full-width brackets, and the commas and slashes that part the variants inside them.
_VARIANT_MARKS = re.compile(r"[\uff08\uff09()\u3001\uff0c,/\s]+")


def import_csl(
    source: Path, test_sentences: Set[int], test_signers: Set[int], draft: Draft
) -> None:
    if test_sentences and test_signers:
        raise OptionError("give --test-sentences or --test-signers, not both")
    root = require_release(source, "corpus.txt", "CSL")
    sentences = _read_sentences(root, draft)
    videos = list(_videos(require_folder(root / "color"), sentences, draft))
    signers = {entry.signer for _, entry in videos}
    if test_sentences:
        _require(test_sentences, {number for number, _ in videos}, "sentence")
        held_out: Set[str] = set()
    else:
        held_out = _test_signers(signers, test_signers, draft)
    # Neither published split has a dev set, and choosing an epoch on test would flatter the score.
    dev = _last(signers - held_out, 0.1)
    draft.notes.append(f"CSL has no dev set, so it is taken from train: {listed(sorted(dev))}")
    for number, entry in videos:
        in_test = entry.signer in held_out or number in test_sentences
        draft.add("test" if in_test else "dev" if entry.signer in dev else "train", entry)


def _test_signers(signers: set[str], named: Set[int], draft: Draft) -> set[str]:
    if named:
        _require(named, {int(signer[1:]) for signer in signers}, "signer")
        return {signer for signer in signers if int(signer[1:]) in named}
    chosen = signers & _SPLIT_I or _last(signers, 0.2)
    draft.notes.append(f"split I, with these signers as test: {listed(sorted(chosen))}")
    return chosen


def _last(signers: set[str], share: float) -> set[str]:
    return set(sorted(signers)[-max(1, round(share * len(signers))) :])


def _require(named: Set[int], present: Set[int], kind: str) -> None:
    if unknown := sorted(named - present):
        raise CorpusError(f"there is no video of {kind} {listed([str(n) for n in unknown])}")


def _videos(
    color: Path, sentences: dict[int, tuple[str, ...]], draft: Draft
) -> Iterator[tuple[int, Entry]]:
    unseen = set(sentences)
    for path in draft.progress.track(list(files_under(color)), description="reading"):
        name = path.relative_to(color).as_posix()
        match = re.fullmatch(r"(\d+)/P(\d+)_[^/]*", name, re.IGNORECASE)
        if not match:
            draft.leave_out(name, "it is not named like 000000/P01_s1_00_0_color.avi")
        elif (number := int(match[1])) not in sentences:
            draft.leave_out(name, f"corpus.txt has no sentence {match[1]}")
        else:
            unseen.discard(number)
            label, signer = "_".join(words(f"{match[1]} {path.stem}")), f"P{int(match[2]):02}"
            try:
                yield number, Entry(label, path, sentences[number], signer, file_length(path))
            except VideoError as error:
                draft.leave_out(name, error)
    for number in sorted(unseen):
        draft.leave_out(f"sentence {number:06}", "it has no video")


def _read_sentences(root: Path, draft: Draft) -> dict[int, tuple[str, ...]]:
    gloss_of = _read_dictionary(root / "dictionary.txt", draft)
    sentences, unknown = {}, set()
    for number, text in _numbered_lines(root / "corpus.txt").items():
        # Spaces are the user's own division.
        if len(pieces := words(text)) == 1:
            pieces, tied = divide(pieces[0], gloss_of.keys())
            if tied:
                draft.notes.append(
                    f"sentence {number:06} can be divided in more than one way; took "
                    f"{' '.join(pieces)}. To choose, put spaces in corpus.txt"
                )
        unknown |= set(pieces) - gloss_of.keys()
        sentences[number] = tuple(gloss_of.get(piece, piece) for piece in pieces)
    if unknown:
        draft.notes.append(f"not in dictionary.txt, kept as glosses: {' '.join(sorted(unknown))}")
    return sentences


def _read_dictionary(path: Path, draft: Draft) -> dict[str, str]:
    """Each word's gloss. An entry's variants are one sign, so they take its first word."""
    lines = _numbered_lines(path).values()
    entries = [found for line in lines if (found := words(_VARIANT_MARKS.sub(" ", line)))]
    gloss_of = {entry[0]: entry[0] for entry in entries}
    heads = defaultdict(set)
    for head, *variants in entries:
        for variant in variants:
            if variant not in gloss_of:
                heads[variant].add(head)
    for variant, candidates in heads.items():
        gloss_of[variant] = min(candidates) if len(candidates) == 1 else variant
        if len(candidates) > 1:
            of = " and ".join(sorted(candidates))
            draft.notes.append(f"{variant} is a variant of {of}, so it stays a gloss of its own")
    return gloss_of


def _numbered_lines(path: Path) -> dict[int, str]:
    texts: dict[int, str] = {}
    for row, line in enumerate(read_text(path).split("\n"), 1):
        if not (cells := words(line)):
            continue
        if not cells[0].isdecimal() or len(cells) < 2:
            raise CorpusError(f"{path}, row {row}: expected a number and text, not {line!r}")
        if texts.setdefault(int(cells[0]), text := " ".join(cells[1:])) != text:
            raise CorpusError(f"{path}, row {row}: {cells[0]} is already used for other text")
    if not texts:
        raise CorpusError(f"{path} is empty")
    return texts
