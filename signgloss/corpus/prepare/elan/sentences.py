"""Gathering the glosses of one tier or several into sentences."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple

from signgloss.corpus.glosses import words
from signgloss.formats.elan.document import Annotation

Spaces = Literal["join", "split"]
# Neighbouring sentences overlap this little when each has grown to hold its glosses.
TOUCHING_SECONDS = 0.25


class Passage(NamedTuple):
    sentence: Annotation
    glosses: list[Annotation]

    @property
    def span(self) -> tuple[float, float]:
        """Wide enough for every gloss: annotators often start one just before its sentence."""
        parts = [self.sentence, *self.glosses]
        return min(part.start for part in parts), max(part.end for part in parts)


def glosses_in(annotation: Annotation, spaces: Spaces | None) -> tuple[str, ...]:
    parts = words(annotation.text)
    return parts if spaces == "split" or not parts else ("-".join(parts),)


def merge_tiers(tiers: Sequence[Sequence[Annotation]]) -> list[Annotation]:
    """In order of starting. A gloss that is on several tiers at once is one two-handed sign."""
    signs: list[Annotation] = []
    # For each sign that is still going on, the tiers on which it has been seen.
    hands: dict[int, set[int]] = {}
    glosses = [(gloss, hand) for hand, tier in enumerate(tiers) for gloss in tier]
    for gloss, hand in sorted(glosses, key=lambda each: each[0].start):
        hands = {at: seen for at, seen in hands.items() if signs[at].end >= gloss.start}
        for at, seen in hands.items():
            if hand not in seen and _same_sign(signs[at], gloss):
                signs[at] = signs[at]._replace(end=max(signs[at].end, gloss.end))
                seen.add(hand)
                break
        else:
            hands[len(signs)] = {hand}
            signs.append(gloss)
    return signs


def by_sentence(
    glosses: Sequence[Annotation], sentences: Sequence[Annotation]
) -> tuple[list[Passage], list[Annotation]]:
    """Each gloss goes to the sentence it overlaps most. Also gives those that overlap none."""
    passages, strays = [Passage(sentence, []) for sentence in sentences], []
    # Annotations of one tier never overlap, so their ends are in order too.
    starts, ends = [s.start for s in sentences], [s.end for s in sentences]
    for gloss in glosses:
        near = passages[bisect_right(ends, gloss.start) : bisect_right(starts, gloss.end)]
        best = max(near, key=lambda passage: _overlap(passage.sentence, gloss), default=None)
        if best and (_overlap(best.sentence, gloss) > 0 or gloss.start == gloss.end):
            best.glosses.append(gloss)
        else:
            strays.append(gloss)
    return passages, strays


def by_pause(glosses: Sequence[Annotation], pause: float) -> list[Passage]:
    passages: list[Passage] = []
    # One hand may hold a sign while the other has finished several.
    end = 0.0
    for gloss in glosses:
        if not passages or gloss.start - end > pause:
            passages.append(Passage(gloss, []))
        passages[-1].glosses.append(gloss)
        end = max(end, gloss.end)
    return passages


def _same_sign(a: Annotation, b: Annotation) -> bool:
    """A sign that one hand repeats after the other may overlap it a little."""
    shorter = min(a.end - a.start, b.end - b.start)
    return words(a.text) == words(b.text) and 2 * _overlap(a, b) >= shorter


def _overlap(a: Annotation, b: Annotation) -> float:
    return min(a.end, b.end) - max(a.start, b.start)
