"""A corpus's inputs to the frame encoder, and their features, for export to measure."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from signgloss.corpus.manifest import Sentence
from signgloss.errors import CorpusError, OptionError, VideoError
from signgloss.machine import read_ahead, usable_cores
from signgloss.model.engine.sessions import Sessions
from signgloss.model.search.beam import Floats
from signgloss.training.data.front_end import FrontEnd


def inputs_of(
    front_end: FrontEnd, sentences: Sequence[Sentence]
) -> Iterator[tuple[Sentence, NDArray[Any] | Exception]]:
    """Each with its inputs as serving would give them, or with what is wrong with its video."""

    def read(sentence: Sentence) -> NDArray[Any] | Exception:
        try:
            return front_end.plain(torch.from_numpy(np.stack([*front_end.read(sentence)]))).numpy()
        except (VideoError, OptionError) as error:
            return error

    return zip(sentences, read_ahead(read, sentences, usable_cores()), strict=True)


def sample_inputs(
    front_end: FrontEnd, sentences: Sequence[Sentence], videos: int, frames: int
) -> Iterator[NDArray[Any]]:
    """`frames` from each of at most `videos` sentences, the same ones every time."""
    rng, found = random.Random(0), False
    for _, video in inputs_of(front_end, rng.sample(sentences, min(len(sentences), videos))):
        # Training named the other rows and left them out.
        if not isinstance(video, Exception):
            yield from video[rng.choices(range(len(video)), k=frames)]
            found = True
    if not found:
        raise CorpusError("the videos of train.csv cannot be read")


def encode(sessions: Sessions, inputs: Iterable[NDArray[Any]]) -> Floats:
    chunks = batched(inputs, sessions.chunk_frames, strict=False)
    running = [sessions.encode(np.stack(chunk)) for chunk in chunks]
    return np.concatenate([each.result() for each in running])
