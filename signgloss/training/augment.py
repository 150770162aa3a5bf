"""Random changes to the pictures of a video that leave its glosses as they are."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate

from signgloss.training.recipe import Augmentation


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
