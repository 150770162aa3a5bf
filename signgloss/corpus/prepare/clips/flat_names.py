"""Reading the sign from a file's name, such as HELP-anna-1.mp4 or thank_you (2).mov.

One name seldom says whether its last word is a person, so the names are read together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.clips.clip import Clip
from signgloss.corpus.prepare.clips.signers import NOT_A_NAME, SIGNER_WORDS
from signgloss.corpus.prepare.draft import Remarks
from signgloss.errors import CorpusError, listed

_BREAK = re.compile(r"[\s_.,()\[\]#\u2013\u2014-]+")
# The patterns below search a name whose words have one space between them.
_CAMERA = re.compile(
    r"\b(img|vid|video|mov|movie|mvi|dsc[fn]?|pxl|gopr|g[hx]|dji|win|c(?=\d)) ?e?\d{4,}"
    r"|\b(whatsapp video|screen ?record(ing)?|movie on \d+|untitled)\b"
    r"|\b[\da-f]{8}( ?[\da-f]{4}){3} ?[\da-f]{12}\b",
    re.IGNORECASE,
)
_TAKE = re.compile(
    r"^copy of | ((take|trial|rep|clip) ?|try|vid|video|v|t)\d+\b| (copy|trim|trimmed)(?=[ \d]*$)",
    re.IGNORECASE,
)
# P_1 is a letter's first take, and PERSON_1 a sign's, unless another word gives the sign.
_SIGNERS = [
    re.compile(rf"\b{title}\d+\b", re.IGNORECASE)
    for title in (f"({SIGNER_WORDS})", "[ps](?=\\d\\d)", f"({SIGNER_WORDS}) ", "[ps]")
]
_NO_SIGN = re.compile(rf"(take|clip|vid|video|rec|recording|sign|sample|[ps]\d|{SIGNER_WORDS})\d*|")
_NUMBER_SIGN = re.compile(r"(number|num|digit) ?\d+ .*\d", re.IGNORECASE)
_FIX = "give each sign a folder, as in HELP/1.mp4"
_LAST, _FIRST = r"'[_ -]([^\W\d_]+)[\W\d_]*\.\w+$'", r"'^([^_ -]+)'"


@dataclass
class _Name:
    path: Path
    sign: list[str]
    """The words that are not yet known to be anything else."""
    signer: str = ""
    number: str = ""
    """One that stands first."""

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(word.casefold() for word in self.sign)

    def give_to_signer(self, part: slice) -> None:
        self.signer = "_".join([*filter(None, [self.signer]), *self.sign[part]])
        del self.sign[part]


def name_signs(paths: Iterable[Path], besides: str = "") -> bool:
    """Whether any of these names has a sign other than `besides`."""
    own = _text(besides).casefold()
    texts = (" ".join(_parse(path, None).key) for path in paths)
    return any(not _NO_SIGN.fullmatch(t) and not (own and f" {own} " in f" {t} ") for t in texts)


def read_names(
    paths: Sequence[Path], pattern: re.Pattern[str] | None, remarks: Remarks
) -> list[Clip]:
    names = [_parse(path, pattern) for path in paths]
    _refuse_numbers(names)
    if not name_signs(paths):
        raise CorpusError(
            f"names such as {_shown(names)} give no sign; begin each with its sign, "
            f"as in HELP_1.mp4, or {_FIX}"
        )
    for name in names:
        if not name.sign:
            remarks.leave_out(name.path.name, "its name gives no sign; rename it, as in HELP_1.mp4")
    names = [name for name in names if name.sign]
    if pattern is None:
        _take_off_signers(names, remarks)
    glosses = _spellings(names, remarks)
    return [Clip(name.path, name.path.name, glosses[name.key], name.signer) for name in names]


def _text(stem: str) -> str:
    return _BREAK.sub(" ", " ".join(words(stem))).strip()


def _parse(path: Path, pattern: re.Pattern[str] | None) -> _Name:
    """What a name says by itself."""
    stem, signer = path.stem, ""
    if pattern and (match := pattern.search(path.name)):
        start, end = match.span(min(1, pattern.groups))
        if start >= 0:
            stem = f"{re.sub(f'(?i)({SIGNER_WORDS})[ _-]?$', '', stem[:start])} {stem[end:]}"
    text = _text(stem)
    if from_camera := _CAMERA.search(text):
        parts = _CAMERA.sub(" ", text).split()
        text = " ".join(p for p in parts if not NOT_A_NAME.fullmatch(p.lower().strip("0123456789")))
    for match in (match for title in _SIGNERS for match in title.finditer(text)):
        if _words(rest := f"{text[: match.start()]} {text[match.end() :]}".strip()):
            text, signer = rest, match[0]
            break
    number = re.match(r"\d{1,3}\b", text) if not from_camera else None
    if number and re.match(r"\d\d? \d\d? \d{4}\b", text):
        number = None  # A date.
    return _Name(path, _words(text), signer, number[0] if number else "")


def _words(text: str) -> list[str]:
    """Less what counts the takes. That is the last number, so WHAT2_1 keeps its 2."""
    counted = _TAKE.search(text)
    text = _TAKE.sub("", text)
    if not counted:
        text = re.sub(r"\d+(?=\D*$)(?!\S)", "", text)
    return [word for word in text.split() if not word.isdecimal()]


def _refuse_numbers(names: Sequence[_Name]) -> None:
    unclear = [name for name in names if name.number]
    # 01_hello and 02_water are a numbered list.
    pairs = {(int(name.number), name.key) for name in unclear}
    one_each = len(pairs) == len(dict(pairs)) == len({key for _, key in pairs}) > 1
    if one_each and len(unclear) == len(names) and all(name.sign for name in names):
        return
    unclear += [name for name in names if _NUMBER_SIGN.match(_text(name.path.stem))]
    if unclear:
        raise CorpusError(
            f"the number in {_shown(unclear)} may be a sign, a take or a signer. Begin each name "
            "with its sign in letters, as in FIVE_1.mp4, or give each sign a folder, as in 5/1.mp4"
        )


def _take_off_signers(names: Sequence[_Name], remarks: Remarks) -> None:
    before = [name.key for name in names]
    _refuse_swapped(names)
    _by_capitals(names)
    known = {name.signer.casefold() for name in names}
    for name in names:
        if not name.signer and len(name.sign) > 1 and name.key[-1] in known:
            name.give_to_signer(slice(-1, None))
    _by_last_word([name for name in names if not name.signer], remarks)
    shortened = {
        key[len(name.sign) :] if key[0] == name.key[0] else key[: -len(name.sign)]
        for name, key in zip(names, before, strict=True)
        if key != name.key
    }
    if shortened:
        remarks.notes.append(
            f"in the file names, {listed(sorted(map('-'.join, shortened)))} is taken to be no part "
            f"of a sign; if it is, {_FIX}"
        )


def _refuse_swapped(names: Sequence[_Name]) -> None:
    by_key = {name.key: name for name in names}
    for key, name in by_key.items():
        if (other := by_key.get((*key[1:], key[0]), name)) is not name:
            raise _two_orders(name, other)


def _two_orders(one: _Name, other: _Name) -> CorpusError:
    return CorpusError(
        f"{one.path.name} and {other.path.name} do not agree on whether the sign comes first; "
        f"put it first in every name, as in HELP_anna_1.mp4, or {_FIX}"
    )


def _by_capitals(names: Sequence[_Name]) -> None:
    """In HELP_anna and anna_HELP, the capitals are the sign."""
    parts: list[tuple[_Name, slice, str]] = []
    for name in names:
        runs = [list(run) for _, run in groupby(name.sign, str.isupper)]
        if len(runs) == 2:
            first, cut = name.sign[0].isupper(), len(runs[0])
            parts.append(
                (name, slice(cut, None) if first else slice(cut), "".join(runs[not first]))
            )
    # One capital is no proof, as in I_love_you and T_shirt, unless the rest is under other signs.
    signs = defaultdict(set)
    for name, rest, sign in parts:
        signs[name.key[rest]].add(sign)
    parts = [(n, rest, s) for n, rest, s in parts if len(s) > 1 or len(signs[n.key[rest]]) > 1]
    sign_first = [name for name, rest, _ in parts if rest.start]
    sign_last = [name for name, rest, _ in parts if not rest.start]
    if sign_first and sign_last:
        raise _two_orders(sign_first[0], sign_last[0])
    # As in help_JS.
    if sign_last and all(2 <= len(sign) <= 3 for _, _, sign in parts):
        raise _either_order(sign_last)
    for name, rest, _ in parts:
        name.give_to_signer(rest)


def _by_last_word(names: Sequence[_Name], remarks: Remarks) -> None:
    """A signer's name follows many signs, and most names have one: help_anna, but not love_you."""
    long = [name for name in names if len(name.sign) > 1]
    heads, tails = defaultdict(set), defaultdict(set)
    for name in long:
        heads[name.key[-1]].add(name.key[:-1])
        tails[name.key[0]].add(name.key[1:])
    recurring = {word for word in heads if len(heads[word]) > 1}
    signs = {head for word in recurring for head in heads[word]}
    signed = [name for name in long if name.key[:-1] in signs]
    most = 2 * len(signed) > len(names) and len({name.key[-1] for name in signed}) > 1
    if signed and (most or all(n.key in signs or n.key[:-1] in signs for n in names)):
        # People have more signs than signers, so these may well be the other way round.
        if len(tails) <= len(heads):
            raise _either_order(signed)
        for name in long:
            if name.key[:-1] in signs or name.key[-1] in recurring:
                name.give_to_signer(slice(-1, None))
    elif shared := sorted(recurring | {word for word in tails if len(tails[word]) > 1}):
        remarks.notes.append(
            f"in the file names, {listed(shared)} is taken to be part of several signs; if it is "
            "a signer, write only the sign in capitals, as in HELP_anna_1.mp4"
        )


def _either_order(names: Sequence[_Name]) -> CorpusError:
    return CorpusError(
        f"in {_shown(names)}, the sign may come first or last. If the signer is last, pass "
        f"--signer-pattern {_LAST}, and if first, --signer-pattern {_FIRST}; or {_FIX}"
    )


def _spellings(names: Sequence[_Name], remarks: Remarks) -> dict[tuple[str, ...], str]:
    """Hello and hello are one gloss, spelt as it most often is."""
    typed: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for name in names:
        typed[name.key]["-".join(name.sign)] += 1
    glosses = {key: spellings.most_common(1)[0][0] for key, spellings in typed.items()}
    for key, spellings in typed.items():
        if len(spellings) > 1:
            remarks.notes.append(f"{listed(sorted(spellings))} are one gloss, {glosses[key]}")
    return glosses


def _shown(names: Sequence[_Name]) -> str:
    return listed([name.path.name for name in names], 3)
