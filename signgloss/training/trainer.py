"""What the stages share: the network on its device, and the optimisation loop."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import torch
from rich.progress import Progress
from torch import Tensor, nn

from signgloss.model.errors import TrainingError
from signgloss.training.augment import augment_pictures
from signgloss.training.dataset import Clip, Dataset
from signgloss.training.network import Network
from signgloss.training.recipe import Recipe, Stage
from signgloss.training.run import Run

Example = TypeVar("Example")

_ENCODED_AT_ONCE = 64


@dataclass
class Trainer:
    recipe: Recipe
    data: Dataset
    network: Network
    device: torch.device
    run: Run
    cache: Path
    progress: Progress
    max_steps: int | None
    fewest_errors: float = math.inf
    """On dev, of the weights saved so far."""

    def encode(self, pictures: Tensor) -> Tensor:
        """Frame features, computed in bfloat16 where the hardware has it."""
        if self.device.type == "cuda":
            halved = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            halved = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            features: Tensor = self.network.spatial(pictures)
        return features.float()

    def augment(self, pictures: Tensor, *, each: bool = False) -> Tensor:
        size = self.data.spec.size
        return augment_pictures(pictures.to(self.device), size, self.recipe.augment, each=each)

    @torch.no_grad()
    def views(self, clip: Clip, count: int = 1) -> list[Tensor]:
        """A clip's features as serving would compute them, then of `count - 1` augmented copies."""
        self.network.eval()
        pictures = self.data.frames.read(clip.key, range(clip.frames))
        plain = torch.from_numpy(self.data.spec.centre(pictures.numpy())).to(self.device)
        copies = (self.augment(pictures) if view else plain for view in range(count))
        return [torch.cat([*map(self.encode, copy.split(_ENCODED_AT_ONCE))]) for copy in copies]

    def optimise(
        self,
        name: str,
        stage: Stage,
        modules: Iterable[nn.Module],
        draw_epoch: Callable[[], Sequence[Example]],
        loss_of: Callable[[Sequence[Example]], Tensor],
    ) -> Iterator[tuple[int, float]]:
        """Train `modules`, pausing after each epoch to give its number and mean loss."""
        trained = nn.ModuleList(modules)
        examples = draw_epoch()
        batches = math.ceil(len(examples) / stage.batch_size)
        total = min(stage.epochs * batches, self.max_steps or math.inf)
        optimiser = torch.optim.AdamW(trained.parameters(), stage.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: _rate(at / total, total))
        task = self.progress.add_task(name, total=total)
        for epoch in range(math.ceil(total / batches)):
            trained.train()
            losses = []
            for batch in islice(range(batches), int(total) - epoch * batches):
                # Striding spreads the remainder, so no batch is left with a single example.
                loss = loss_of(examples[batch::batches])
                if not loss.isfinite():
                    raise TrainingError(f"{name}: the loss is not finite; lower its learning_rate")
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(trained.parameters(), 5.0)
                optimiser.step()
                schedule.step()
                losses.append(loss.item())
                self.progress.advance(task)
            trained.eval()
            yield epoch + 1, sum(losses) / len(losses)
            examples = draw_epoch()


def _rate(done: float, total: float) -> float:
    """A linear rise over the first twentieth, then a cosine fall."""
    return min(1.0, 20 * (done + 1 / total)) * (1 + math.cos(math.pi * done)) / 2
