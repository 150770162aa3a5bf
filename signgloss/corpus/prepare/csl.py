"""CSL, the 100 continuous sentences of Huang and colleagues (2018)."""

import re
from collections.abc import Iterator, Set
from pathlib import Path

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.draft import Draft, Entry
from signgloss.corpus.prepare.folders import files_under, require_release
from signgloss.corpus.prepare.lengths import file_length
from signgloss.corpus.prepare.release import require_folder
from signgloss.corpus.prepare.segmentation import divide, with_inferred_words
from signgloss.errors import CorpusError, OptionError, VideoError, listed
from signgloss.files import read_text
from signgloss.progress import track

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
    for path in track(list(files_under(color)), "reading"):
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
    entries = _numbered_lines(root / "dictionary.txt").values()
    # A variant is a word like any other: the usual glosses spell each as its sentence does.
    dictionary = {word for entry in entries for word in words(_VARIANT_MARKS.sub(" ", entry))}
    sentences = {n: words(text) for n, text in _numbered_lines(root / "corpus.txt").items()}
    # Spaces are the user's own division.
    unspaced = {number: pieces[0] for number, pieces in sentences.items() if len(pieces) == 1}
    known = with_inferred_words(dictionary, unspaced.values())
    for number, text in unspaced.items():
        sentences[number], tied = divide(text, known)
        if tied:
            draft.notes.append(
                f"sentence {number:06} can be divided in more than one way; took "
                f"{' '.join(sentences[number])}. To choose, put spaces in corpus.txt"
            )
    if unknown := {word for pieces in sentences.values() for word in pieces} - dictionary:
        draft.notes.append(f"not in dictionary.txt, kept as glosses: {' '.join(sorted(unknown))}")
    return sentences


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
