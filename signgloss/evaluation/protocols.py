"""Each corpus's official rules: when they apply, and what they do to a hypothesis."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from signgloss.corpus.info import ScoringProtocol
from signgloss.errors import OptionError
from signgloss.formats.utterance import Utterance

EMPTY = "[EMPTY]"

# Each release names a sentence after its broadcast, and only 2014 (with SI5) adds "_default".
_PHOENIX_ID = re.compile(
    r"\d\d[a-z]+_20\d\d_[a-z]+day_(?:heute|tagesschau)(_default)?-\d", re.IGNORECASE
)
_PHOENIX_MARK = re.compile(r"__(ON|OFF|EMOTION|PU|LEFTHAND|EPENTHESIS)__|.+-PLUSPLUS")
_PHOENIX_COMMONEST = {"REGEN", "REGION", "IX", "KOENNEN", "MORGEN", "WOLKE", "NORD", "SUED"}


def evident_protocol(path: Path, references: Sequence[Utterance]) -> ScoringProtocol:
    """That of a reference with no corpus.json. Wrong rules give a plausible score, so no guess."""
    found = {_protocol_by_name(said) for said in references}
    if len(found) > 1:
        cause = f"mixes sentences that are scored as {' and as '.join(sorted(found))}"
    elif found != {"plain"}:
        return found.pop()
    elif hint := _hint_of_phoenix(path, references):
        cause = f"{hint}, but its ids do not say which release it is"
    else:
        return "plain"
    raise OptionError(f"{path} {cause}; give --protocol phoenix2014, phoenix2014t or plain")


def _protocol_by_name(said: Utterance) -> ScoringProtocol:
    if found := _PHOENIX_ID.search(f"{said.id} {said.video}"):
        return "phoenix2014" if found[1] else "phoenix2014t"
    return "plain"


def _hint_of_phoenix(path: Path, references: Sequence[Utterance]) -> str:
    glosses = {word.upper() for said in references for words in said.candidates for word in words}
    if marks := sorted(filter(_PHOENIX_MARK.fullmatch, glosses)):
        return f"has PHOENIX's gloss {marks[0]}"
    if glosses >= _PHOENIX_COMMONEST:
        return "has PHOENIX's vocabulary"
    if "phoenix" in path.name.lower() and path.suffix.lower() == ".stm":
        return "is named like a PHOENIX reference"
    return ""


def normalise(hypothesis: Iterable[str], protocol: ScoringProtocol) -> list[str]:
    if protocol == "plain":
        return list(hypothesis)
    words = [simpler for word in hypothesis if (simpler := _simplify(word, protocol))] or [EMPTY]
    # The 2014 script has rules for merging repeats too, but they never fire on a CTM file.
    return [word for word, _ in groupby(words)] if protocol == "phoenix2014t" else words


# Patterns and their replacements, applied to each word in this order. An emptied word is dropped.
_RULES = {
    "phoenix2014": [
        *((prefix, "") for prefix in ("loc-", "cl-", "qu-", "poss-", "lh-")),
        ("S0NNE", "SONNE"),
        ("HABEN2", "HABEN"),
        ("^__(EMOTION|PU|LEFTHAND)__$", ""),
        ("ZEIGEN$", "ZEIGEN-BILDSCHIRM"),
        ("([A-Z][A-Z])RAUM", r"\1"),
        ("-PLUSPLUS", ""),
        ("^__EPENTHESIS__$", ""),
    ],
    "phoenix2014t": [
        ("^__.*__$", ""),
        ("^loc-", ""),
        ("-PLUSPLUS$", ""),
        ("^cl-", ""),
        ("([A-Z])RAUM$", r"\1"),
    ],
}


@lru_cache(maxsize=8192)
def _simplify(word: str, protocol: ScoringProtocol) -> str:
    for pattern, replacement in _RULES[protocol]:
        word = re.sub(pattern, replacement, word)
    return word
