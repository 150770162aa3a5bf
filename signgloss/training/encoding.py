"""Running the frame encoder in training: in half precision, and in bounded memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from signgloss.training.data.front_end import FrontEnd
from signgloss.training.recipe import Augmentation

# The rest is for the weights, the optimiser, the pictures and the backward pass.
_SHARE_FOR_ACTIVATIONS = 0.5
_FRAMES_WITHOUT_GRADIENTS = 64
_Context = AbstractContextManager[None]
_BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.SyncBatchNorm


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def frames_that_fit(encoder: nn.Module, inputs: Tensor, memory: int) -> int:
    """How many frames' activations `memory` bytes hold. `inputs` has two frames or more."""

    def kept_for(frames: int) -> int:
        sizes = {}

        def note(tensor: Tensor) -> Tensor:
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            _encode(encoder, inputs[:frames].to(device_of(encoder), copy=True))
        return sum(sizes.values())

    assert not encoder.training, "measuring must not move the running statistics"
    return max(2, int(_SHARE_FOR_ACTIVATIONS * memory / max(1, kept_for(2) - kept_for(1))))


def encode(encoder: nn.Module, inputs: Tensor, parts: int = 1) -> Tensor:
    """Features with gradients. Several parts keep no activations, and are computed again."""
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
    encoder: nn.Module, front_end: FrontEnd, inputs: Tensor, changes: Sequence[Augmentation] = ()
) -> list[Tensor]:
    """A clip's features as serving would compute them, then after each random change."""
    device = device_of(encoder)
    changed = (front_end.augment([inputs.to(device)], how) for how in changes)
    return [
        torch.cat([_encode(encoder, part) for part in view.split(_FRAMES_WITHOUT_GRADIENTS)])
        for view in chain([front_end.plain(inputs).to(device)], changed)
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
