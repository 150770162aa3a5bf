"""Pictures that stand for a training split, for export to measure."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from signgloss.corpus.manifest import Sentence
from signgloss.errors import CorpusError, OptionError, VideoError
from signgloss.video import InputSpec, Pixels, read_pictures


def sample_pictures(
    sentences: Sequence[Sentence], spec: InputSpec, videos: int, frames: int
) -> Iterator[Pixels]:
    """`frames` pictures from each of at most `videos` sentences, the same ones every time."""
    rng, found = random.Random(0), False
    for sentence in rng.sample(sentences, min(len(sentences), videos)):
        # Training named these rows and left them out.
        with suppress(VideoError, OptionError):
            video = list(read_pictures(sentence.video, spec, sentence.excerpt))
            yield from rng.choices(video, k=frames)
            found = True
    if not found:
        raise CorpusError("the videos of train.csv cannot be read")


def with_mirrored(pictures: Iterator[Pixels]) -> Iterator[Pixels]:
    for picture in pictures:
        yield from (picture, np.fliplr(picture))
