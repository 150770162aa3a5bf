"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from signgloss.errors import DeviceError, TrainingError
from signgloss.machine import usable_cores, usable_memory
from signgloss.model.engine.runtime import Device


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone writes the run folder."""
        return self.rank == 0

    @property
    def cores(self) -> int:
        """This process's part of its machine."""
        return max(1, usable_cores() // _on_this_machine())

    def memory(self) -> int:
        """In bytes: its GPU's, or what its tensors may take of the machine's."""
        if self.device.type == "cuda":
            return torch.cuda.mem_get_info(self.device)[1]
        # The gaps in a heap of large tensors can come to twice the tensors.
        return usable_memory() // 4 // _on_this_machine()

    @property
    def synchronise_norms(self) -> bool:
        """torch's synchronised batch norm runs on GPUs alone."""
        return self.count > 1 and self.device.type == "cuda"

    def share[Job](self, jobs: Sequence[Job]) -> Sequence[Job]:
        return jobs[self.rank :: self.count]

    def gather[Outcome](self, outcome: Outcome) -> list[Outcome]:
        """Every process's outcome, in rank order. It waits for them all."""
        if self.count == 1:
            return [outcome]
        outcomes: list[Any] = [None] * self.count
        distributed.all_gather_object(outcomes, outcome)
        return outcomes

    def divide[Job, Outcome](
        self, jobs: Sequence[Job], work: Callable[[Sequence[Job]], Iterable[Outcome]]
    ) -> list[Outcome]:
        """Each job is done by one process, and all get every outcome in the jobs' order."""
        shares = self.gather(list(work(self.share(jobs))))
        return [shares[at % self.count][at // self.count] for at in range(len(jobs))]

    def wait(self) -> None:
        self.gather(None)

    def parallel(self, module: nn.Module) -> nn.Module:
        """`module`, with its gradients averaged over the processes."""
        if self.count == 1:
            return module
        return DistributedDataParallel(module, find_unused_parameters=True)

    def agree_on_buffers(self, module: nn.Module) -> None:
        """On CPUs, batch norm sees each process's own examples; take the leader's statistics."""
        if self.count > 1:
            for buffer in module.buffers():
                distributed.broadcast(buffer, 0)


def _on_this_machine() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def sum_over_processes(values: Tensor) -> Tensor:
    """The sum of every process's `values`, with gradients flowing back to each."""

    def add_up(own: Tensor) -> Tensor:
        total = own.detach().clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    total = values + (add_up(values) - values.detach())
    if total.requires_grad:
        total.register_hook(add_up)
    return total


@contextmanager
def join_processes(wanted: Device = "auto") -> Iterator[Processes]:
    device = torch.device("cpu")
    if wanted == "cuda":
        _require_cuda()
    if wanted != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        if device.index >= (present := torch.cuda.device_count()):
            raise TrainingError(f"there are more processes than this machine's {present} GPUs")
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Processes(device)
        return
    # One process can finish its share of a large corpus long before another.
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(hours=3))
    try:
        yield Processes(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _require_cuda() -> None:
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:  # The second is from a build without CUDA.
        raise DeviceError(
            f"this run needs a GPU, and PyTorch cannot use one: {error}\n"
            "To train on the CPU all the same, add --device cpu"
        ) from None
