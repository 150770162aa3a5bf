"""Choosing a model's input from its corpus: the frame rate, and a picture's shape and framing."""

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from statistics import median_low

from signgloss.corpus.footage import look_at
from signgloss.corpus.manifest import Sentence
from signgloss.errors import CorpusError, OptionError, VideoError
from signgloss.progress import track
from signgloss.training.data.corpus import Corpus
from signgloss.training.recipe import Architecture
from signgloss.video import Input, InputSpec, LandmarkSpec, read_frames
from signgloss.video.signer.finder import Finder
from signgloss.video.signer.framing import Framing, Place

_SURVEYED, _FRAMED = 32, 128
# Finding landmarks is most of a request's time, and this rate shows the quickest ordinary signs.
_MOST_LANDMARK_FPS = 15


def survey(corpus: Corpus, architecture: Architecture) -> Input:
    """Bad rows are passed over here; the corpus check names them."""
    fps = architecture.fps or (corpus.splicing and corpus.splicing.fps)
    if fps and architecture.reads_hands:
        return LandmarkSpec(front_end="hands", fps=fps)
    sentences = corpus.sentences("train")
    looks, problems = [], [row for row in corpus.rows["train"] if isinstance(row, str)]
    for sentence in sentences[:: max(1, len(sentences) // _SURVEYED)]:
        try:
            looks.append(look_at(sentence.video, sentence.excerpt))
        except (VideoError, OptionError) as error:
            problems.append(sentence.blame(error))
    if not looks:
        raise CorpusError("\n".join(problems))
    usual_fps = median_low(look.fps for look in looks)
    if architecture.reads_hands:
        return LandmarkSpec(
            front_end="hands", fps=usual_fps / math.ceil(usual_fps / _MOST_LANDMARK_FPS)
        )
    aspects = [look.width / look.height for look in looks]
    # Clips are upright and wide by chance. The squarest shape among them loses least of either.
    squarest = min(max(1, min(aspects)), max(aspects))
    spec = InputSpec(
        fps=fps or usual_fps,
        aspect=squarest if corpus.splicing else median_low(aspects),
        resize=architecture.resize,
        size=architecture.size,
        grey=all(look.grey for look in looks),
    )
    if architecture.find_signer and (videos := _signing(spec, sentences)):
        return spec.model_copy(update={"framing": Framing.of_one_camera(videos)})
    return spec


def measure_framing(spec: InputSpec, sentences: Sequence[Sentence]) -> Framing | None:
    """How a model with this input saw the signing in training. None if too little moved."""
    if spec.framing:
        return spec.framing
    return Framing.of(videos) if (videos := _signing(spec, sentences)) else None


def _signing(spec: InputSpec, sentences: Sequence[Sentence]) -> list[list[Place]]:
    """Where it is in some of the videos. Movement says nothing of a corpus of held handshapes."""
    signed, videos = [each for each in sentences if each.glosses], []
    for each in track(random.Random(0).sample(signed, min(len(signed), _FRAMED)), "framing"):
        with suppress(VideoError, OptionError):
            frames = read_frames(each.video, spec.fps, each.excerpt)
            videos.append(Finder(spec, None, each.excerpt.crop).measure(frames))
    moving = [places for places in videos if places]
    return moving if 3 * len(moving) >= len(videos) else []
