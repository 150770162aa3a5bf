"""The picture front end in training, and the random changes that leave a video's glosses alone."""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from signgloss.corpus.manifest import Sentence
from signgloss.model.engine.probe import FRAMES
from signgloss.training.data.cache import InputCache, PictureCache
from signgloss.training.data.scenes import draw_scene
from signgloss.training.recipe import Augmentation
from signgloss.video import InputSpec, Pixels, read_pictures


class Pictures:
    frames_stand_alone = True

    def __init__(self, spec: InputSpec) -> None:
        self.spec = spec

    def open_cache(self, folder: Path) -> InputCache:
        return PictureCache(folder / "frames")

    def read(self, sentence: Sentence) -> Iterator[Pixels]:
        return read_pictures(sentence.video, self.spec, sentence.excerpt)

    def plain(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(self.spec.centre(inputs.numpy()))

    def augment(self, videos: Sequence[Tensor], how: Augmentation) -> Tensor:
        if all(len(video) == 1 for video in videos):
            return augment_pictures(torch.cat([*videos]), self.spec.size, how, each=True)
        return torch.cat([augment_pictures(v, self.spec.size, how, each=False) for v in videos])

    def signing(self, cache: InputCache, video: str) -> range:
        return range(cache.length(video))

    def transition(self, last: Tensor, first: Tensor, repeat: bool, rng: random.Random) -> Tensor:
        """One blended frame softens the cut. It suits cached features as well."""
        return torch.lerp(last.float(), first.float(), 0.5).to(last.dtype)[None]

    def empty_scene(self, footage: Tensor, rng: random.Random) -> Tensor:
        return draw_scene(footage, rng)

    def unknown_sign(self, signs: Sequence[Tensor], rng: random.Random) -> None:
        return None

    def made_up(self) -> Pixels:
        """Random tiles, of another size in each picture."""
        spec, rng, pictures = self.spec, np.random.default_rng(0), []
        for index in range(FRAMES):
            tiles = 3 << index
            colours = rng.integers(0, 256, (tiles, tiles, spec.channels), np.uint8)
            tile_at = np.arange(spec.size) * tiles // spec.size
            pictures.append(colours[tile_at][:, tile_at])
        return np.stack(pictures)

    def files(self) -> dict[str, bytes]:
        return {}


def _spread(limit: float, *shape: int) -> Tensor:
    return (2 * torch.rand(shape) - 1) * limit


def augment_pictures(pictures: Tensor, size: int, how: Augmentation, *, each: bool) -> Tensor:
    """(frames, resize, resize, channels) to (frames, size, size, channels), from 0 to 255.

    One draw covers the whole video unless `each` asks for one a frame.
    """
    draws = len(pictures) if each else 1
    if how.rotate or how.zoom or how.warp:
        images = _distorted(pictures, size, how, draws)
    else:
        crops = torch.cat([_cropped(part, size, how.flip) for part in pictures.chunk(draws)])
        if not (how.light or how.dim):
            return crops
        images = crops.permute(0, 3, 1, 2) / 255
    return _relit(images, how, draws).mul_(255).permute(0, 2, 3, 1).contiguous()


def _cropped(pictures: Tensor, size: int, flip: bool) -> Tensor:
    """At whole pixels, since interpolating would blur what serving sees sharp."""
    top, left = torch.randint(pictures.shape[1] - size + 1, (2,)).tolist()
    crop = pictures[:, top : top + size, left : left + size]
    return crop.flip(2) if flip and torch.rand(()) < 0.5 else crop


def _distorted(pictures: Tensor, size: int, how: Augmentation, draws: int) -> Tensor:
    """(frames, channels, size, size), from 0 to 1."""
    frames, resize, _, channels = pictures.shape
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
    return grid_sample(
        pictures.permute(0, 3, 1, 2) / 255,
        grid.expand(frames, -1, -1, -1),
        padding_mode="border",
        align_corners=False,
    )


def _relit(images: Tensor, how: Augmentation, draws: int) -> Tensor:
    gamma, gain, lift = _spread(how.light, 3, draws, 1, 1, 1).to(images)
    tint = 1 + _spread(how.light / 4, draws, images.shape[1], 1, 1).to(images)
    images = images.pow_(gamma.exp()).mul_((1 + gain) * tint).add_(lift / 4)
    if how.dim:
        dimmed = (torch.rand(draws, 1, 1, 1) < how.dim).to(images)
        dark, grain = torch.rand(2, draws, 1, 1, 1).to(images) * dimmed
        images = (
            images.clamp_(0, 1)
            .mul_(1 - 0.75 * dark)
            .addcmul_(torch.randn_like(images), 0.04 * grain)
        )
    return images.clamp_(0, 1)
