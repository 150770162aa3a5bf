"""Empty scenes. Every sentence of a corpus has signing, so a network must be shown its absence."""

import random
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import interpolate

SCENE_FRAMES = 2
"""Takes of each scene, differing by sensor noise."""


def draw_scene(footage: Tensor, rng: random.Random) -> Tensor:
    """From frames of several sentences in one setting to (SCENE_FRAMES, side, side, channels)."""
    painter: Callable[[Tensor, random.Random], Tensor] = rng.choice(
        [_without_movement, _without_movement, _still_corner, _plain, _clutter]
    )
    scene = painter(footage.permute(0, 3, 1, 2).float(), rng)
    noise = rng.choice([0, 2, 6, 30]) * rng.random() * torch.randn(SCENE_FRAMES, *scene.shape)
    return (scene + noise).clamp(0, 255).byte().permute(0, 2, 3, 1)


def _without_movement(footage: Tensor, rng: random.Random) -> Tensor:
    """The setting with the hands gone: what each pixel usually shows."""
    rank = round(rng.choice([0, 0.1, 0.25, 0.5, 0.5, 0.7]) * len(footage))
    return footage.kthvalue(max(1, rank), dim=0).values


def _still_corner(footage: Tensor, rng: random.Random) -> Tensor:
    """A part of the setting where little moves, enlarged."""
    side = footage.shape[-1]
    movement = footage.std(0, correction=0).mean(0)
    height, width = (rng.randint(side // 8, side // 2) for _ in range(2))
    corners = [(rng.randint(0, side - height), rng.randint(0, side - width)) for _ in range(8)]
    y, x = min(corners, key=lambda at: movement[at[0] :, at[1] :][:height, :width].mean().item())
    return _enlarge(footage[0, :, y : y + height, x : x + width], side)


def _plain(footage: Tensor, rng: random.Random) -> Tensor:
    """A covered lens, a blank wall, or soft light and shade."""
    channels, side = footage.shape[1:3]
    if rng.random() < 0.4:
        return torch.full((channels, side, side), rng.choice([0.0, 0.0, 128.0, 255.0]))
    cells = rng.choice([1, 2, 4, 12])
    return _enlarge(255 * rng.random() * torch.rand(channels, cells, cells), side)


def _clutter(footage: Tensor, rng: random.Random) -> Tensor:
    """Doors, shelves and screens."""
    scene = _plain(footage, rng)
    channels, side = scene.shape[:2]
    for _ in range(rng.randint(1, 16)):
        (top, bottom), (left, right) = (sorted(rng.sample(range(side + 1), 2)) for _ in range(2))
        scene[:, top:bottom, left:right] = 255 * torch.rand(channels, 1, 1)
    return scene


def _enlarge(image: Tensor, side: int) -> Tensor:
    enlarged: Tensor = interpolate(image[None], (side, side), mode="bilinear")[0]
    return enlarged
