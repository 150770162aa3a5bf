"""The run folder: what is being trained, how far it has got, and its best weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from signgloss.errors import TrainingError
from signgloss.files import exists, read_versioned, write_atomically
from signgloss.model.folder import Footage
from signgloss.training.network import Network
from signgloss.training.recipe import Recipe

FORMAT = 2


class Plan(BaseModel):
    """Everything that decides a run's outcome. Only the same plan may resume it."""

    model_config = ConfigDict(frozen=True)

    recipe: Recipe
    corpus_fingerprint: str
    max_steps: int | None = None
    starting_weights: str | None = None
    """The checksum of the weights that --from named."""


class RunInfo(BaseModel):
    """run.json"""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    plan: Plan
    corpus: Path
    footage: Footage
    vocabulary: list[str]
    left_out_rows: list[int] = []
    """Places among the sentences of train.csv, from 0."""


class Epoch(BaseModel):
    stage: str
    epoch: int
    losses: dict[str, float]
    dev: dict[str, int | float] | None = None
    merged_repeats: bool | None = None
    """Whether dev was scored with equal neighbours merged."""

    def __str__(self) -> str:
        return f"{self.stage}, epoch {self.epoch}"


class State(BaseModel):
    """How far a run has got."""

    finished: list[str] = []
    history: list[Epoch] = []
    keys: dict[str, str] = {}
    """What each stage that began with a shared cache is called there."""

    def epochs_of(self, stage: str) -> list[Epoch]:
        return [epoch for epoch in self.history if epoch.stage == stage]

    def finished_stage(self, name: str) -> str:
        """One that is scored on dev. `cma` is its latest round."""
        scored = [stage for stage in self.finished if not stage.startswith("refine")]
        if found := [stage for stage in scored if name in (stage, stage.partition(" ")[0])]:
            return found[-1]
        raise TrainingError(
            f"--stage takes one that has finished ({', '.join(scored) or 'none has'})"
        )


def best_epoch(epochs: Sequence[Epoch]) -> Epoch | None:
    """The fewest errors on dev; of equals, the one that has trained longest."""
    scored = [(epoch.dev["wer"], -at) for at, epoch in enumerate(epochs) if epoch.dev]
    return epochs[-min(scored)[1]] if scored else None


def kept_epoch(epochs: Sequence[Epoch]) -> Epoch:
    """Whose weights are kept: the best, or until there is a score on dev, the latest."""
    return best_epoch(epochs) or epochs[-1]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.info = folder / "run.json"
        self.best = folder / "best.safetensors"
        self.checkpoint = folder / "checkpoint.safetensors"

    def write_info(self, info: RunInfo) -> None:
        write_atomically(self.info, info.model_dump_json(indent=2).encode() + b"\n")

    def read_info(self) -> RunInfo:
        return read_versioned(self.info, RunInfo, FORMAT, TrainingError)

    def began(self) -> RunInfo | None:
        return self.read_info() if exists(self.info) else None

    def alignment(self, stage: str) -> Path:
        """Of that stage's round."""
        return self.folder / f"alignment-{stage.partition(' ')[2]}.json"

    def save_best(self, network: Network, stage: str | None = None) -> None:
        write_atomically(self._best_of(stage), serialised(network))

    def _best_of(self, stage: str | None) -> Path:
        return self.best.with_stem(f"best-{stage.replace(' ', '-')}") if stage else self.best

    def load_best(self, stage: str | None = None) -> Network:
        """Of the whole run, or of a finished stage."""
        info, path = self.read_info(), self._best_of(stage)
        weights = None
        if stage and not exists(path):
            # Release 0.2.0 kept only the run's best weights and its latest stage's.
            history = self.read_state().history
            if kept_epoch(history).stage == stage:
                path = self.best
            elif history[-1].stage == stage:
                path, weights = self.checkpoint, self.read_group("network")
            else:
                raise TrainingError(f"{self.folder} has not kept the weights of {stage}")
        if not exists(path):
            raise TrainingError(f"{self.folder} has no weights: it stopped in its first epoch")
        network = Network(info.plan.recipe.model.untrained(), len(info.vocabulary) + 1)
        try:
            network.load_state_dict(weights or load_file(path))
        except (SafetensorError, RuntimeError) as error:
            raise TrainingError(f"{path} is damaged: {error}") from None
        return network.eval()

    def save_checkpoint(self, state: State, **groups: Mapping[str, Tensor]) -> None:
        """One file, so that the state and the tensors always belong together."""
        tensors = {f"{g}/{name}": t for g, group in groups.items() for name, t in group.items()}
        content = save(_storable(tensors), {"state": state.model_dump_json()})
        write_atomically(self.checkpoint, content)

    def save_state(self, state: State) -> None:
        """With the tensors as they are."""
        content = save(load_file(self.checkpoint), {"state": state.model_dump_json()})
        write_atomically(self.checkpoint, content)

    def read_state(self) -> State:
        if not exists(self.checkpoint):
            return State()
        try:
            with safe_open(self.checkpoint, "pt") as file:
                return State.model_validate_json(file.metadata()["state"])
        except (SafetensorError, ValidationError) as error:
            raise TrainingError(f"{self.checkpoint} is damaged: {error}") from None

    def read_group(self, group: str) -> dict[str, Tensor]:
        with safe_open(self.checkpoint, "pt") as file:
            names = [name for name in file.keys() if name.startswith(f"{group}/")]  # noqa: SIM118
            return {name.partition("/")[2]: file.get_tensor(name).clone() for name in names}


def serialised(module: nn.Module) -> bytes:
    return save(_storable(module.state_dict()))


def _storable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    # A copy of each, because safetensors refuses the weights that a shared classifier shares.
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
