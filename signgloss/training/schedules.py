"""Optimisers and learning rates. A rate depends on the history alone, so it needs no state."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from signgloss.training.recipe import Stage

_PATIENCE = 3


def build_optimiser(parameters: Iterable[nn.Parameter], stage: Stage) -> torch.optim.Optimizer:
    rate, decay = stage.learning_rate, stage.weight_decay
    if stage.optimiser == "sgd":
        return torch.optim.SGD(parameters, rate, momentum=0.9, weight_decay=decay)
    return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)


def learning_rate(stage: Stage, step: int, steps: int, epoch_losses: Sequence[float]) -> float:
    if stage.schedule == "cosine":
        rise = min(1.0, 20 * (step + 1) / steps)
        return stage.learning_rate * rise * (1 + math.cos(math.pi * step / steps)) / 2
    rate, best, stalled = stage.learning_rate, math.inf, 0
    for loss in epoch_losses if stage.schedule == "plateau" else ():
        best, stalled = (loss, 0) if loss < 0.99 * best else (best, stalled + 1)
        if stalled == _PATIENCE:
            rate, stalled = rate / 10, 0
    return rate


def optimiser_tensors(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    state = optimiser.state_dict()["state"]
    return {f"{at}.{name}": value for at in state for name, value in state[at].items()}


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    saved = optimiser.state_dict()
    parameters = optimiser.param_groups[0]["params"]
    for key, value in tensors.items():
        at, name = key.split(".")
        # The fused kernel walks a parameter and its moments in step, so their layouts must match.
        like = parameters[int(at)]
        laid_out = torch.empty_like(like).copy_(value) if value.shape == like.shape else value
        saved["state"].setdefault(int(at), {})[name] = laid_out
    optimiser.load_state_dict(saved)
