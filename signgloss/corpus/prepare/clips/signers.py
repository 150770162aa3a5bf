"""Telling signers apart by the names of their files."""

import re
from collections import defaultdict
from collections.abc import Sequence

from signgloss.corpus.paths import name_key
from signgloss.corpus.prepare.clips.recordings import SIGNER_WORDS, Recording
from signgloss.errors import CorpusError, OptionError

_LETTER = r"[^\d\s_.,()\[\]#+~-]"
_WORD = re.compile(rf"({_LETTER}+)(\d*)")
_NUMBERED = re.compile(rf"(?<!{_LETTER})({SIGNER_WORDS}|p|s)[ _-]?(\d+)")
# What cameras, apps and people write in a file name without meaning a person.
_NOT_A_NAME = re.compile(
    r"img|vid|video|mov|movie|mvi|dsc[fn]?|pxl|gopr|g[hx]|dji|win|pro|whatsapp|wa|screen|camera"
    r"|cam|rec|recording|clip|take|try|trial|rep|sample|sign|file|copy|trim|final|new|untitled"
    r"|at|of|on|from|[ap]m|mp|[cetv]"
)


def name_signers(recordings: Sequence[Recording], pattern: str | None) -> dict[Recording, str]:
    """The signer of each recording that names one; nothing unless two can be told apart."""
    if pattern is not None:
        return _by_pattern(recordings, pattern)
    texts = {recording: _text(recording) for recording in recordings}
    everywhere = set.intersection(*({w for w, _ in _WORD.findall(t)} for t in texts.values()))
    for names in (
        {r: _numbered(text) or _word(text, r.gloss, everywhere) for r, text in texts.items()},
        {r: _word_and_number(text, r.gloss) for r, text in texts.items()},
    ):
        named = {recording: name for recording, name in names.items() if name}
        known = _recurring(named)
        # A signer records many signs. A word that stays in one folder says something else.
        travelled = sum(name in known for name in named.values())
        if len(set(named.values())) > 1 and 2 * travelled >= len(named):
            settled = {r: _settled(r, name, known) for r, name in names.items()}
            return {recording: name for recording, name in settled.items() if name}
    return {}


def _by_pattern(recordings: Sequence[Recording], pattern: str) -> dict[Recording, str]:
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise OptionError(f"--signer-pattern is not a regular expression: {error}") from None
    matches = {r: regex.search(r.name.partition("/")[2]) for r in recordings}
    found = {r: match[min(1, regex.groups)] for r, match in matches.items() if match}
    spellings: dict[str, str] = {}
    named = {r: spellings.setdefault(name_key(n, any_case=True), n) for r, n in found.items() if n}
    if len(set(named.values())) < 2:
        raise CorpusError(f"--signer-pattern {pattern} finds fewer than two signers")
    return named


def _stem(recording: Recording) -> str:
    """Its name below the gloss's folder, less the extension."""
    return name_key("_".join(recording.stem.split("/")[1:]), any_case=True)


def _text(recording: Recording) -> str:
    """Its stem less the gloss, unless that is a number and so may be the signer's."""
    text = _stem(recording)
    if recording.gloss.isdecimal():
        return text
    gloss = r"[\s_-]?".join(map(re.escape, re.split(r"[_-]", recording.gloss.casefold())))
    return re.sub(rf"(?<![^\s_.-]){gloss}(?![^\s_.(-])", " ", text, count=1)


def _numbered(text: str) -> str:
    # Beside signer3, an s1 or p1 is a session or a part.
    match = min(_NUMBERED.finditer(text), key=lambda match: len(match[1]) == 1, default=None)
    return f"{match[1]}{int(match[2]):02}" if match else ""


def _word(text: str, gloss: str, everywhere: set[str]) -> str:
    words = (word for word, _ in _WORD.findall(text))
    return next((w for w in words if w not in everywhere and _may_be_name(w, gloss)), "")


def _word_and_number(text: str, gloss: str) -> str:
    """As in child3_1. Without the second number, the first would count the takes."""
    for match in _WORD.finditer(text):
        if match[2] and _may_be_name(match[1], gloss) and re.search(r"\d", text[match.end() :]):
            return match[0]
    return ""


def _may_be_name(word: str, gloss: str) -> bool:
    return word != re.sub(r"[_-]", "", gloss.casefold()) and not _NOT_A_NAME.fullmatch(word)


def _settled(recording: Recording, name: str, known: set[str]) -> str:
    """A known signer may stand behind another word (thanks_anna), or be spelt as the gloss is."""
    text = _text(recording) if name else _stem(recording)
    candidates = [name, _numbered(text), *(word for word, _ in _WORD.findall(text))]
    return next((candidate for candidate in candidates if candidate in known), name)


def _recurring(named: dict[Recording, str]) -> set[str]:
    """The names that are under more than one gloss."""
    glosses = defaultdict(set)
    for recording, name in named.items():
        glosses[name].add(recording.gloss)
    return {name for name in glosses if len(glosses[name]) > 1}
