"""Running the frame encoder in training: in half precision, and in bounded memory."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from signgloss.training.data.dataset import Clip, Dataset
from signgloss.training.recipe import Augmentation

# About 3 GB of activations in GoogLeNet or ResNet-18.
_PIXELS_WITH_GRADIENTS = 80 * 224**2
_FRAMES_WITHOUT_GRADIENTS = 64
_Context = AbstractContextManager[None]
_BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.SyncBatchNorm


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def encode(encoder: nn.Module, inputs: Tensor) -> Tensor:
    """Features with gradients. A large batch goes in parts, which the backward pass recomputes."""
    parts = math.ceil(inputs[..., 0].numel() / _PIXELS_WITH_GRADIENTS)
    if parts == 1:
        return _encode(encoder, inputs)
    # Striding gives each part's batch norm frames from all over the batch.
    features = [
        checkpoint(
            _encode,
            encoder,
            inputs[at::parts],
            use_reentrant=False,
            context_fn=partial(_counted_once, encoder, at, parts),
        )
        for at in range(parts)
    ]
    order = torch.cat([torch.arange(len(inputs))[at::parts] for at in range(parts)])
    return torch.cat(features)[order.argsort()]


@torch.no_grad()
def encode_views(
    encoder: nn.Module, data: Dataset, clip: Clip, changes: Sequence[Augmentation] = ()
) -> list[Tensor]:
    """A clip's features as serving would compute them, then after each random change."""
    inputs, device = data.inputs.read(clip.video, range(clip.frames)), device_of(encoder)
    changed = (data.front_end.augment([inputs.to(device)], how) for how in changes)
    return [
        torch.cat([_encode(encoder, part) for part in view.split(_FRAMES_WITHOUT_GRADIENTS)])
        for view in chain([data.front_end.plain(inputs).to(device)], changed)
    ]


def _encode(encoder: nn.Module, inputs: Tensor) -> Tensor:
    # bfloat16 where the hardware has it. float16 would need batches to be skipped on overflow.
    if inputs.is_cuda:
        halved = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        halved = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=halved):
        features: Tensor = encoder(inputs)
    return features.float()


def _counted_once(encoder: nn.Module, at: int, parts: int) -> tuple[_Context, _Context]:
    """For a part's two passes. Together, the parts move running statistics as one batch would."""
    return _momentum(encoder, 1 / parts, (parts - at - 1) / parts), _momentum(encoder, 0, 0)


@contextmanager
def _momentum(encoder: nn.Module, share: float, to_come: float) -> Iterator[None]:
    usual = {m: m.momentum for m in encoder.modules() if isinstance(m, _BatchNorm) and m.momentum}
    for norm, momentum in usual.items():
        norm.momentum = momentum * share / (1 - momentum * to_come)
    try:
        yield
    finally:
        for norm, momentum in usual.items():
            norm.momentum = momentum
