"""Pseudo video-text pairs (section 3.2).

A sentence is a list of pieces, each holding both its glosses and its frames, so no edit can
reach the label without reaching the video.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from signgloss.model.search.beam import Labels
from signgloss.model.search.timing import fewest_frames

_ATTEMPTS = 50


class Piece(NamedTuple):
    """Frames of one video and what is signed in them: one gloss once aligned, none in a pause."""

    video: str
    frames: Sequence[int]
    labels: Labels


def labels_of(pieces: Iterable[Piece]) -> Labels:
    return tuple(label for piece in pieces for label in piece.labels)


def frames_of(pieces: Iterable[Piece]) -> list[tuple[str, int]]:
    return [(piece.video, frame) for piece in pieces for frame in piece.frames]


class Donors:
    """The aligned segments of a corpus, by gloss."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._segments: dict[Labels, list[Piece]] = defaultdict(list)
        for piece in pieces:
            if piece.labels:
                self._segments[piece.labels].append(piece)
        self._glosses = list(self._segments)

    def draw(self, rng: random.Random) -> Piece:
        """As in the paper, the gloss is uniform over the vocabulary, however rare it is."""
        return rng.choice(self._segments[rng.choice(self._glosses)])


def pseudo_pair(
    real: Sequence[Piece], draw_donor: Callable[[], Piece], max_edits: int, rng: random.Random
) -> list[Piece]:
    """`real` after 1 to `max_edits` edits, with a label that differs, is not empty, and aligns.

    Where no such pair turns up (a corpus of one short sentence), it is `real` itself.
    """
    for _ in range(_ATTEMPTS):
        edited = list(real)
        own = {piece.video for piece in real}
        for _ in range(rng.randint(1, max_edits)):
            _edit(edited, draw_donor, rng)
        labels = labels_of(edited)
        from_elsewhere = all(piece.video not in own or piece in real for piece in edited)
        alignable = len(frames_of(edited)) >= fewest_frames(labels)
        if labels and labels != labels_of(real) and from_elsewhere and alignable:
            return edited
    return list(real)


def _edit(pieces: list[Piece], draw_donor: Callable[[], Piece], rng: random.Random) -> None:
    signs = [at for at, piece in enumerate(pieces) if piece.labels]
    operation = rng.choice(["substitute", "delete", "insert"]) if signs else "insert"
    if operation == "substitute":
        pieces[rng.choice(signs)] = draw_donor()
    elif operation == "delete":
        del pieces[rng.choice(signs)]
    else:
        pieces.insert(rng.choice([*signs, len(pieces)]), draw_donor())
