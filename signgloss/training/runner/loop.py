"""The optimisation loop of every stage: shared out, checkpointed and resumable by the epoch."""

import copy
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from torch import Tensor, nn

from signgloss.errors import TrainingError
from signgloss.evaluation.wer import Counts
from signgloss.progress import say, track
from signgloss.training.recipe import Stage
from signgloss.training.runner import optimisers
from signgloss.training.runner.batches import Batch, Batches, Examples
from signgloss.training.runner.checkpoints import Checkpoints
from signgloss.training.runner.processes import Processes
from signgloss.training.runner.run import Epoch, best_epoch
from signgloss.training.seeds import seeded

_LARGEST_GRADIENT = 5.0


class DevScore(NamedTuple):
    counts: Counts
    merged_repeats: bool

    def __str__(self) -> str:
        return f"{self.counts}{' with repeats merged' * self.merged_repeats}"


class Loop:
    """`objective` maps a batch of examples to its mean `loss`, and any terms worth logging."""

    def __init__(
        self,
        name: str,
        stage: Stage,
        objective: nn.Module,
        checkpoints: Checkpoints,
        processes: Processes,
    ) -> None:
        self._name, self._stage, self._objective = name, stage, objective.to(processes.device)
        self._checkpoints, self._processes = checkpoints, processes
        self._optimiser = optimisers.build_optimiser(objective.parameters(), stage)
        self._parallel = processes.parallel(objective)

    def run(
        self,
        examples: Examples,
        seed: int,
        max_steps: int | None,
        score_dev: Callable[[], DevScore] | None = None,
    ) -> None:
        """Train from wherever the stage stopped, and leave the network at its best epoch."""
        name, stage, objective = self._name, self._stage, self._objective
        earlier, best = self._checkpoints.state.epochs_of(name), self._resume()
        batches = Batches(examples, stage.batch_size, self._processes, seed, name)
        steps = min(filter(None, (stage.epochs * batches.in_epoch, max_steps)))
        epochs, done = math.ceil(steps / batches.in_epoch), len(earlier) * batches.in_epoch
        self._cosine = self._plateau = None
        if stage.schedule == "cosine":
            self._cosine = optimisers.cosine(self._optimiser, steps, done)
        elif stage.schedule == "plateau":
            self._plateau = optimisers.plateau(self._optimiser, (e.losses["loss"] for e in earlier))

        loaded = track(batches.load(range(done, steps)), name, steps, done=done)
        started = time.monotonic()
        for count, epoch in enumerate(range(len(earlier), epochs), 1):
            seeded(seed, name, epoch, "process", self._processes.rank)
            losses = self._train_epoch(islice(loaded, batches.in_epoch))
            entry = Epoch(stage=name, epoch=epoch + 1, losses=losses)
            if dev := score_dev() if score_dev else None:
                entry.dev, entry.merged_repeats = dev.counts.summary(), dev.merged_repeats
            if best_epoch([*self._checkpoints.state.epochs_of(name), entry]) is entry:
                best = copy.deepcopy(objective.state_dict())
            self._checkpoints.add_epoch(entry, **self._progress(), best=best)
            left = (time.monotonic() - started) / count * (epochs - epoch - 1)
            say(
                f"{name}, epoch {epoch + 1}/{epochs}, {timedelta(seconds=round(left))} left of "
                f"this stage: loss {losses['loss']:.2f}{f', dev {dev}' if dev else ''}"
            )
        next(loaded, None)  # Ends the bar and the workers.
        last = copy.deepcopy(self._progress())
        if best:
            objective.load_state_dict(best)
        objective.eval().zero_grad()
        self._checkpoints.finish_stage(name, **last, best=best)

    def _progress(self) -> dict[str, dict[str, Tensor]]:
        moments = optimisers.optimiser_tensors(self._optimiser)
        return {"stage": self._objective.state_dict(), "optimiser": moments}

    def _resume(self) -> dict[str, Tensor]:
        """Returns the stage's best weights so far."""
        run = self._checkpoints.run
        if not self._checkpoints.state.epochs_of(self._name):
            return {}
        if not (weights := run.read_group("stage")):
            # It was finished by another run or release, which left only its best weights.
            scored = best_epoch(self._checkpoints.state.epochs_of(self._name))
            return copy.deepcopy(self._objective.state_dict()) if scored else {}
        self._objective.load_state_dict(weights)
        optimisers.restore_optimiser(self._optimiser, run.read_group("optimiser"))
        return run.read_group("best")

    def _train_epoch(self, batches: Iterable[Batch]) -> dict[str, float]:
        """The mean of each term. It leaves the objective ready to be scored."""
        processes, objective = self._processes, self._objective.train()
        sums: Counter[str] = Counter()
        steps = 0
        for examples, share in batches:
            terms = self._parallel(examples)
            self._optimiser.zero_grad()
            (terms["loss"] * share * processes.count).backward()
            norm = nn.utils.clip_grad_norm_(objective.parameters(), _LARGEST_GRADIENT)
            if not (norm.isfinite() and terms["loss"].isfinite()):
                raise TrainingError(
                    f"{self._name} has diverged. Lower its learning_rate and train into a new "
                    f"--out; --from {self._checkpoints.run.folder} would start from the best "
                    "weights so far"
                )
            self._optimiser.step()
            if self._cosine:
                self._cosine.step()
            sums.update({name: share * term.item() for name, term in terms.items()})
            steps += 1
        processes.agree_on_buffers(objective.eval())
        shares = processes.gather(sums)
        means = {name: sum(each[name] for each in shares) / steps for name in sums}
        if self._plateau:
            self._plateau.step(means["loss"])
        return means
