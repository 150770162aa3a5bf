"""Telling signers apart by the names of their files."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from signgloss.corpus.paths import name_key
from signgloss.corpus.prepare.clips.clip import Clip
from signgloss.errors import CorpusError

SIGNER_WORDS = "signer|subject|person|participant|speaker|user"
_LETTER = r"[^\d\s_.,()\[\]#+~-]"
_WORD = re.compile(rf"({_LETTER}+)(\d*)")
_NUMBERED = re.compile(rf"(?<!{_LETTER})({SIGNER_WORDS}|p|s)[ _-]?(\d+)")
# What cameras, apps and people write in a file name without meaning a person.
NOT_A_NAME = re.compile(
    r"img|vid|video|mov|movie|mvi|dsc[fn]?|pxl|gopr|g[hx]|dji|win|pro|whatsapp|wa|screen|camera"
    r"|cam|rec|recording|clip|take|try|trial|rep|sample|sign|file|copy|trim|final|new|untitled"
    r"|at|of|on|from|[ap]m|mp|[cetv]"
)


def name_signers(clips: Sequence[Clip], pattern: re.Pattern[str] | None) -> dict[Clip, str]:
    """The signer of each clip that names one; nothing unless two can be told apart."""
    if pattern is not None:
        return _by_pattern(clips, pattern)
    texts = {clip: _text(clip) for clip in clips}
    everywhere = set.intersection(*({w for w, _ in _WORD.findall(t)} for t in texts.values()))
    several_glosses = len({clip.gloss for clip in clips}) > 1
    for names in (
        {c: _numbered(text) or _word(text, c.gloss, everywhere) for c, text in texts.items()},
        {c: _word_and_number(text, c.gloss) for c, text in texts.items()},
    ):
        named = {clip: name for clip, name in names.items() if name}
        known = _recurring(named) if several_glosses else set(named.values())
        # A signer records many signs. A word that stays in one folder says something else.
        travelled = sum(name in known for name in named.values())
        if len(set(named.values())) > 1 and 2 * travelled >= len(named):
            settled = {c: _settled(c, name, known) for c, name in names.items()}
            return {clip: name for clip, name in settled.items() if name}
    return {}


def same_signer(typed: str, known: Collection[str], *, strictly: bool = False) -> str | None:
    """Who `typed` is, allowing for case and zeros; or else by number or first name, if only one."""

    def plain(name: str) -> str:
        return re.sub(r"[\s_.-]|(?<!\d)0+(?=\d)", "", name_key(name, any_case=True))

    def in_short(name: str) -> str:
        number = re.fullmatch(rf"({SIGNER_WORDS}|p|s)?(\d+)", plain(name))
        return number[2] if number else plain(re.split(r"[\s_.-]", name)[0])

    for key in [plain] if strictly else [plain, in_short]:
        if len(same := [name for name in known if key(name) == key(typed)]) == 1:
            return same[0]
    return None


def _by_pattern(clips: Sequence[Clip], regex: re.Pattern[str]) -> dict[Clip, str]:
    matches = {c: regex.search(c.name.partition("/")[2] or c.name) for c in clips}
    found = {c: match[min(1, regex.groups)] for c, match in matches.items() if match}
    spellings: dict[str, str] = {}
    named = {c: spellings.setdefault(name_key(n, any_case=True), n) for c, n in found.items() if n}
    if len(set(named.values())) > 1:
        return named
    # In flat names, the pattern also serves to part the only signer from the signs.
    if named and not any("/" in clip.name for clip in clips):
        return {}
    raise CorpusError(f"--signer-pattern {regex.pattern} finds fewer than two signers")


def _label(clip: Clip) -> str:
    return name_key(clip.label, any_case=True)


def _text(clip: Clip) -> str:
    """Its label less the gloss, unless that is a number and so may be the signer's."""
    text = _label(clip)
    if clip.gloss.isdecimal():
        return text
    gloss = r"[\s_-]?".join(map(re.escape, re.split(r"[_-]", clip.gloss.casefold())))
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
    return word != re.sub(r"[_-]", "", gloss.casefold()) and not NOT_A_NAME.fullmatch(word)


def _settled(clip: Clip, name: str, known: set[str]) -> str:
    """A known signer may stand behind another word (thanks_anna), or be spelt as the gloss is."""
    text = _text(clip) if name else _label(clip)
    candidates = [name, _numbered(text), *(word for word, _ in _WORD.findall(text))]
    return next((candidate for candidate in candidates if candidate in known), name)


def _recurring(named: dict[Clip, str]) -> set[str]:
    """The names that are under more than one gloss."""
    glosses = defaultdict(set)
    for clip, name in named.items():
        glosses[name].add(clip.gloss)
    return {name for name in glosses if len(glosses[name]) > 1}
