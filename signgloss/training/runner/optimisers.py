"""Optimisers, their state as plain tensors, and their learning rates."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from signgloss.training.recipe import Stage


def build_optimiser(parameters: Iterable[nn.Parameter], stage: Stage) -> torch.optim.Optimizer:
    rate, decay = stage.learning_rate, stage.weight_decay
    if stage.optimiser == "sgd":
        return torch.optim.SGD(parameters, rate, momentum=0.9, weight_decay=decay)
    if stage.optimiser == "adam-l2":
        return torch.optim.Adam(parameters, rate, weight_decay=decay, fused=True)
    return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)


def cosine(optimiser: torch.optim.Optimizer, steps: int, done: int) -> LambdaLR:
    """Step it after each batch. It rises over the first twentieth."""

    def factor(step: int) -> float:
        step += done
        return min(1.0, 20 * (step + 1) / steps) * (1 + math.cos(math.pi * step / steps)) / 2

    return LambdaLR(optimiser, factor)


def plateau(optimiser: torch.optim.Optimizer, earlier_losses: Iterable[float]) -> ReduceLROnPlateau:
    """Step it after each epoch. Three that gain under 1% cut the rate to a tenth."""
    scheduler = ReduceLROnPlateau(optimiser, factor=0.1, patience=2, threshold=0.01, eps=0)
    for loss in earlier_losses:
        scheduler.step(loss)
    return scheduler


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
