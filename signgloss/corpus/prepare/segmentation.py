"""Dividing text that has no spaces into the words of a dictionary."""

from collections.abc import Iterable, Set
from itertools import groupby
from typing import NamedTuple

# Mandarin ends many nouns in either of these, or in neither, with the same meaning.
_NOUN_SUFFIXES = ("儿", "子")


class Division(NamedTuple):
    words: tuple[str, ...]
    """They add up to the text. A stretch that no entry covers is one word."""
    tied: bool
    """Another division is as good."""


def with_inferred_words(dictionary: Set[str], texts: Iterable[str]) -> set[str]:
    """The dictionary, the regular forms of its words, and the words that only the texts have."""
    known = set(dictionary)
    for word in dictionary:
        if len(word) == 1:
            known.add(2 * word)
        elif len(word) > 2 and word.endswith(_NOUN_SUFFIXES):
            known |= {word[:-1] + suffix for suffix in ("", *_NOUN_SUFFIXES)}
    # What stands alone between known words is a word, and divides the longer stretches it is in.
    stretches = {word for text in texts for word in divide(text, known).words} - known
    inferred: set[str] = set()
    while stretches:
        inferred.add(min(stretches, key=lambda stretch: (len(stretch), stretch)))
        stretches = {word for each in stretches for word in divide(each, inferred).words} - inferred
    return known | inferred


def divide(text: str, dictionary: Set[str]) -> Division:
    """The fewest characters uncovered, then the fewest words, then the longest word first."""
    longest = max(map(len, dictionary), default=1)
    # For the text from each place on: its cost, where its first piece ends, and whether it is tied.
    best = {len(text): ((0, 0), len(text), False)}
    for start in reversed(range(len(text))):
        choices = []
        for end in range(min(len(text), start + longest), start, -1):
            (uncovered, pieces), _, tied = best[end]
            if (known := text[start:end] in dictionary) or end == start + 1:
                choices.append(((uncovered + (not known), pieces + 1), end, tied))
        cost, end, tied = min(choices, key=lambda choice: choice[0])
        best[start] = cost, end, tied or sum(choice[0] == cost for choice in choices) > 1
    found, start = [], 0
    while start < len(text):
        found.append(text[start : (start := best[start][1])])
    words: list[str] = []
    for known, run in groupby(found, dictionary.__contains__):
        run_words = list(run)
        words += run_words if known else ["".join(run_words)]
    return Division(tuple(words), best[0][2])
