"""The picture front end in training, and the random changes that leave a video's glosses alone."""

import math
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median_low

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from signgloss.corpus.footage import look_at
from signgloss.corpus.manifest import Sentence
from signgloss.errors import CorpusError, OptionError, VideoError
from signgloss.training.data.cache import InputCache, PictureCache
from signgloss.training.data.corpus import Corpus
from signgloss.training.data.scenes import draw_scene
from signgloss.training.recipe import Architecture, Augmentation
from signgloss.video import InputSpec, Pixels, read_pictures

_SURVEYED = 32


def survey(corpus: Corpus, architecture: Architecture) -> InputSpec:
    """The frame rate, shape and colour that suit a corpus. The corpus check names bad rows."""
    sentences = corpus.sentences("train")
    looks, problems = [], [row for row in corpus.rows["train"] if isinstance(row, str)]
    for sentence in sentences[:: max(1, len(sentences) // _SURVEYED)]:
        try:
            looks.append(look_at(sentence.video, sentence.excerpt))
        except (VideoError, OptionError) as error:
            problems.append(sentence.blame(error))
    if not looks:
        raise CorpusError("\n".join(problems))
    return InputSpec(
        fps=architecture.fps or median_low(look.fps for look in looks),
        aspect=median_low(look.width / look.height for look in looks),
        resize=architecture.resize,
        size=architecture.size,
        grey=all(look.grey for look in looks),
    )


class Pictures:
    def __init__(self, spec: InputSpec, how: Augmentation, cache: Path) -> None:
        self.spec, self._how = spec, how
        self.cache: InputCache = PictureCache(cache / "frames")

    def read(self, sentence: Sentence) -> Iterator[Pixels]:
        return read_pictures(sentence.video, self.spec, sentence.excerpt)

    def plain(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(self.spec.centre(inputs.numpy()))

    def augment(self, inputs: Tensor, *, each: bool = False) -> Tensor:
        return augment_pictures(inputs, self.spec.size, self._how, each=each)

    def empty_scene(self, footage: Tensor, rng: random.Random) -> Tensor:
        return draw_scene(footage, rng)


def _spread(limit: float, *shape: int) -> Tensor:
    return (2 * torch.rand(shape) - 1) * limit


def augment_pictures(pictures: Tensor, size: int, how: Augmentation, *, each: bool) -> Tensor:
    """(frames, resize, resize, channels) to float (frames, size, size, channels).

    One draw covers the whole video unless `each` asks for one a frame.
    """
    frames, resize, _, channels = pictures.shape
    draws = frames if each else 1
    crop = size / resize
    angle = _spread(math.radians(how.rotate), draws)
    rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    scale = crop * (1 + _spread(how.zoom, draws, 1, 1)) * (1 + _spread(how.zoom / 3, draws, 1, 2))
    if how.flip:
        scale[:, 0, 0] *= torch.where(torch.rand(draws) < 0.5, -1, 1)
    shift = _spread(1 - crop + how.zoom / 3, draws, 2, 1)
    theta = torch.cat([rotation * scale, shift], 2).to(pictures.device)
    grid = affine_grid(theta, [draws, channels, size, size], align_corners=False)
    if how.warp:
        # Bending the picture stands in for other builds and postures.
        knots = how.warp * crop * torch.randn(draws, 2, 4, 4).to(grid)
        grid += interpolate(knots, size, mode="bicubic", align_corners=True).permute(0, 2, 3, 1)
    images = grid_sample(
        pictures.permute(0, 3, 1, 2) / 255,
        grid.expand(frames, -1, -1, -1),
        padding_mode="border",
        align_corners=False,
    )
    gamma, gain, lift = _spread(how.light, 3, draws, 1, 1, 1).to(images)
    tint = 1 + _spread(how.light / 4, draws, channels, 1, 1).to(images)
    images = images.pow_(gamma.exp()).mul_((1 + gain) * tint).add_(lift / 4)
    return images.clamp_(0, 1).mul_(255).permute(0, 2, 3, 1).contiguous()
