"""Choosing a model's input from its corpus: frame rate, aspect ratio, grey or colour."""

from itertools import islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np

from signgloss.corpus.manifest import RowReader, Sentence, read_rows
from signgloss.model.errors import CorpusError, OptionError, VideoError
from signgloss.model.files import exists
from signgloss.model.video import InputSpec, decode
from signgloss.model.video.decoding import is_folder
from signgloss.model.video.frame_folder import NO_RATE
from signgloss.model.video.geometry import Orientation
from signgloss.training.recipe import Architecture

_SURVEYED = 32


class _Look(NamedTuple):
    fps: float
    aspect: float
    grey: bool


def require_rates(corpus: Path, read: RowReader) -> None:
    """No row is left out for this: its frames are good, and `model.fps` is not their rate."""
    for manifest in filter(exists, (corpus / f"{split}.csv" for split in ("train", "dev", "test"))):
        for row in read(manifest):
            if isinstance(row, Sentence) and not row.excerpt.fps and is_folder(row.video):
                raise CorpusError(row.blame(NO_RATE))


def survey(corpus: Path, architecture: Architecture, read: RowReader = read_rows) -> InputSpec:
    """Bad rows are passed over here; the corpus check names them."""
    rows = read(corpus / "train.csv")
    looks, problems = [], [row for row in rows if isinstance(row, str)]
    sentences = [row for row in rows if isinstance(row, Sentence)]
    for sentence in sentences[:: max(1, len(sentences) // _SURVEYED)]:
        try:
            looks.append(_look_at(sentence))
        except (VideoError, OptionError) as error:
            problems.append(sentence.blame(error))
    if not looks:
        raise CorpusError("\n".join(problems))
    return InputSpec(
        fps=architecture.fps or median_low(look.fps for look in looks),
        aspect=median_low(look.aspect for look in looks),
        resize=architecture.resize,
        size=architecture.size,
        grey=all(look.grey for look in looks),
    )


def _look_at(sentence: Sentence) -> _Look:
    times: list[float] = []
    for last in islice(decode(sentence.video, sentence.excerpt), 32):
        if not times:
            size = Orientation.of(last.picture).display_size(last)
        times.append(last.time)
    # The first gap may be a seek. The mean of the usual ones undoes WebM's millisecond rounding.
    gaps = [b - a for a, b in pairwise(times[1:]) if b > a] or [last.duration]
    usual = [gap for gap in gaps if abs(gap / median_low(gaps) - 1) < 0.2]
    width, height = sentence.excerpt.crop[2:] if sentence.excerpt.crop else size
    thumbnail = last.picture.to_ndarray(width=64, height=64, format="rgb24")
    grey = int(np.ptp(thumbnail, axis=2).max()) <= 6
    return _Look(float(f"{len(usual) / sum(usual):.3g}"), width / height, grey)
