"""Glosses from typed text, so that two which look the same are the same."""

from collections.abc import Collection, Iterable

from signgloss.errors import listed
from signgloss.text import as_shown


def words(text: str) -> tuple[str, ...]:
    return tuple(as_shown(text).split())


def unknown_glosses(split: str, glosses: Iterable[str], vocabulary: Collection[str]) -> str | None:
    """A warning if train lacks most of what is signed in a split. Any real corpus lacks some."""
    signed = list(glosses)
    unknown = [gloss for gloss in signed if gloss not in vocabulary]
    if 2 * len(unknown) <= len(signed):
        return None
    share = "all" if len(unknown) == len(signed) else f"{len(unknown) / len(signed):.0%}"
    return (
        f"{share} of the glosses in {split} are unknown to train ({listed(sorted(set(unknown)))}). "
        f"A model cannot recognise those, so its score on {split} says little. "
        "Check their spelling, or add sentences that have them"
    )
