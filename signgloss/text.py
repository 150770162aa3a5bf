"""Typed text: one spelling for what looks the same, and the lines of a file."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

# Controls, soft hyphens, zero-width spaces, marks of direction, fillers and byte-order marks.
_NEVER_SHOWN = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb]"
)
# These change how their neighbours are drawn, in some scripts.
_JOINERS = re.compile(r"[\u034f\u180e\u200c\u200d]+")
_SELECTORS = re.compile(r"[\ufe00-\ufe0f\U000e0000-\U000e01ef]+")
# Hebrew, the cursive scripts and the scripts of India and South-East Asia, less Thai and Lao.
_SHAPED = re.compile(
    r"[\u0590-\u0dff\u0f00-\u109f\u1700-\u1c4f\ua800-\uabff\ufb1d-\ufdff\ufe70-\ufefc"
    r"\U00010a00-\U00011fff\U0001e900-\U0001e95f]"
)
_ZERO_WIDTH_JOINER = "\u200d"
_VIRAMA = 9


def as_shown(text: str) -> str:
    """In NFC, and without the invisible characters that make no difference to how it looks."""
    text = unicodedata.normalize("NFC", _NEVER_SHOWN.sub("", text))
    text = _SELECTORS.sub(_needed_selectors, text)
    return unicodedata.normalize("NFC", _JOINERS.sub(_needed_joiner, text))


def _needed_joiner(found: re.Match[str]) -> str:
    joiner = "".join(character for character, _ in groupby(found[0]))
    before, after = _neighbours(found)
    # A joiner also ends a word: after a virama, as in Malayalam.
    needed = _SHAPED.match(before) and (
        _SHAPED.match(after) or unicodedata.combining(before) == _VIRAMA
    )
    if joiner == _ZERO_WIDTH_JOINER and not needed:
        cursive = "AL" in map(unicodedata.bidirectional, (before, after))
        needed = cursive or ((before == "\ufe0f" or _is_symbol(before)) and _is_symbol(after))
    return joiner if needed else ""


def _needed_selectors(found: re.Match[str]) -> str:
    """Emoji, flags and ideographs have variants. Of ASCII, only a keycap has."""
    before, after = _neighbours(found)
    varies = unicodedata.category(before) == "Lo" or _is_symbol(before)
    return found[0] if varies or (before in "#*0123456789" and after == "\u20e3") else ""


def _neighbours(found: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = found.string, found.span()
    return text[start - 1] if start else " ", text[end : end + 1] or " "


def _is_symbol(character: str) -> bool:
    # Emoji newer than Python's tables are unassigned, and a few old ones are not symbols.
    kind = unicodedata.category(character)
    odd = character in "\u203c\u2049\u2139\u3030\u303d"
    return odd or (not character.isascii() and kind in ("So", "Sk", "Sm", "Cn"))


def composed(text: str) -> str:
    """Accents spelt as manifests and vocabularies spell them."""
    return unicodedata.normalize("NFC", text)


def numbered_lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its file and number for messages."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number}", line


def numbered_fields(path: Path, text: str) -> Iterator[tuple[str, list[str]]]:
    """The same, split at white space and without NIST's comment lines."""
    for origin, line in numbered_lines(path, composed(text)):
        if not line.lstrip().startswith(";;"):
            yield origin, line.split()
