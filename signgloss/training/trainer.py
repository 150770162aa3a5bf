"""What the stages share: the corpus, the network on its device, and the run they advance."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from rich.progress import Progress
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from signgloss.training.augment import augment_pictures
from signgloss.training.dataset import Clip, Dataset
from signgloss.training.history import History
from signgloss.training.network import Network
from signgloss.training.processes import Processes
from signgloss.training.recipe import Recipe
from signgloss.training.run import Run, State

# About 3 GB of activations in GoogLeNet or ResNet-18.
_PIXELS_WITH_GRADIENTS = 80 * 224**2
_FRAMES_WITHOUT_GRADIENTS = 64


@dataclass
class Trainer:
    recipe: Recipe
    max_steps: int | None
    data: Dataset
    network: Network
    processes: Processes
    run: Run
    state: State
    history: History
    cache: Path
    progress: Progress

    @property
    def device(self) -> torch.device:
        return self.processes.device

    def say(self, message: str) -> None:
        if self.processes.leads:
            self.progress.console.print(message)

    def augment(self, pictures: Tensor, *, each: bool = False) -> Tensor:
        size = self.data.spec.size
        return augment_pictures(pictures.to(self.device), size, self.recipe.augment, each=each)

    def encode(self, pictures: Tensor) -> Tensor:
        """Features with gradients, in bounded memory: large batches are recomputed in parts."""
        parts = math.ceil(pictures[..., 0].numel() / _PIXELS_WITH_GRADIENTS)
        if parts == 1:
            return self._encode(pictures)
        # Striding gives each part's batch norm frames from all over the batch.
        order = torch.arange(len(pictures))
        features = [
            checkpoint(self._encode, pictures[at::parts], use_reentrant=False)
            for at in range(parts)
        ]
        return torch.cat(features)[torch.cat([order[at::parts] for at in range(parts)]).argsort()]

    @torch.no_grad()
    def views(self, clip: Clip, count: int = 1) -> list[Tensor]:
        """A clip's features as serving would compute them, then of `count - 1` augmented copies."""
        pictures = self.data.frames.read(clip.video, range(clip.frames))
        plain = torch.from_numpy(self.data.spec.centre(pictures.numpy())).to(self.device)
        copies = (self.augment(pictures) if view else plain for view in range(count))
        return [
            torch.cat([*map(self._encode, copy.split(_FRAMES_WITHOUT_GRADIENTS))])
            for copy in copies
        ]

    def _encode(self, pictures: Tensor) -> Tensor:
        # bfloat16 where the hardware has it. float16 would need batches to be skipped on overflow.
        if self.device.type == "cuda":
            halved = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            halved = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            features: Tensor = self.network.spatial(pictures)
        return features.float()
