"""A stage's batches. Each depends on its step alone, so a resumed run sees what it would have."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch.utils.data import DataLoader, Dataset

from signgloss.training.runner.processes import Processes
from signgloss.training.seeds import named_rng

_MOST_WORKERS = 12


class Examples(Protocol):
    def draw_epoch(self, rng: random.Random) -> Sequence[Any]:
        """An epoch's items, in order. Always the same number of them."""

    def load(self, item: Any, rng: random.Random) -> Any: ...


class Batch(NamedTuple):
    examples: list[Any]
    """This process's."""
    share: float
    """The part of the whole batch that they are."""


class Batches(Dataset[Batch]):
    def __init__(self, examples: Examples, size: int, processes: Processes, *place: object) -> None:
        """`place` names the stage and the seed."""
        self._examples, self._processes, self._place = examples, processes, place
        self._epoch, self._items = 0, examples.draw_epoch(named_rng(*place, 0))
        self.in_epoch = math.ceil(len(self._items) / size)

    def __getitem__(self, step: int) -> Batch:
        epoch, batch = divmod(step, self.in_epoch)
        if epoch != self._epoch:
            self._epoch, self._items = epoch, self._examples.draw_epoch(self._rng(epoch))
        # Striding spreads the remainder, so that no batch is much smaller than the others.
        places = range(batch, len(self._items), self.in_epoch)
        own = self._processes.share(places)
        # A process with no example must still take part in the step, at no weight.
        loaded = [
            self._examples.load(self._items[at], self._rng(epoch, at)) for at in own or places[:1]
        ]
        return Batch(loaded, len(own) / len(places))

    def load(self, steps: range, workers: int | None = None) -> Iterator[Batch]:
        """A GPU is fed by worker processes. A CPU has no core to spare for them."""
        on_gpu = self._processes.device.type == "cuda"
        if workers is None:
            workers = min(self._processes.cores, _MOST_WORKERS) if on_gpu else 0
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # Or it would draw from the one that training uses.
        )
        return iter(loader)

    def _rng(self, *place: int) -> random.Random:
        return named_rng(*self._place, *place)
