"""What a caller allows the search to find, as a model's labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

from signgloss.errors import OptionError, listed
from signgloss.options import Options
from signgloss.text import as_shown


def labels_of(typed: Iterable[str], glosses: Sequence[str], option: str) -> dict[str, int]:
    """Each typed gloss's label among a model's `glosses`. `option` names them in the error."""
    labels = {as_shown(gloss): label for label, gloss in enumerate(glosses, 1)}
    labels |= {gloss: label for label, gloss in enumerate(glosses, 1)}
    found = {gloss: labels.get(gloss) or labels.get(as_shown(gloss), 0) for gloss in set(typed)}
    if unknown := sorted(gloss for gloss, label in found.items() if not label):
        cased = {gloss.casefold(): gloss for gloss in glosses}
        names = [
            f"{gloss} (it has {like})" if (like := cased.get(gloss.casefold())) else gloss
            for gloss in unknown
        ]
        raise OptionError(f"{option}: the model does not know {listed(names)}")
    return found


def check_lists(options: Options, glosses: Sequence[str]) -> None:
    for option, items in {"phrases": options.phrases, "vocabulary": options.vocabulary}.items():
        labels_of(" ".join(items or ()).split(), glosses, option)


class Prefix:
    """A node in the tree of phrases. It grows when visited, since a search sees little of it."""

    def __init__(self, phrases: list[list[str]], labels: Mapping[str, int], depth: int = 0) -> None:
        self._phrases, self._labels, self.depth = phrases, labels, depth

    @classmethod
    def root(cls, phrases: Iterable[str], glosses: Sequence[str]) -> Prefix:
        split = [phrase.split() for phrase in phrases]
        return cls(split, labels_of(chain.from_iterable(split), glosses, "phrases"))

    @cached_property
    def is_phrase(self) -> bool:
        return self.depth in map(len, self._phrases)

    @cached_property
    def following(self) -> dict[int, Prefix]:
        """The prefix that each allowed label leads to."""
        groups, depth = defaultdict(list), self.depth
        for phrase in self._phrases:
            if len(phrase) > depth:
                groups[self._labels[phrase[depth]]].append(phrase)
        return {label: Prefix(group, self._labels, depth + 1) for label, group in groups.items()}
