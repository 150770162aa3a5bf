"""The run folder: recipe, best weights and log."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from signgloss.model.errors import TrainingError
from signgloss.model.folder import Footage
from signgloss.model.stored import read_versioned
from signgloss.training.network import Network
from signgloss.training.recipe import Recipe

FORMAT = 1


class RunInfo(BaseModel):
    """run.json"""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    corpus: Path
    recipe: Recipe
    footage: Footage
    vocabulary: list[str]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._info = folder / "run.json"
        self._weights = folder / "best.safetensors"

    def write_info(self, info: RunInfo) -> None:
        self._info.write_text(info.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def read_info(self) -> RunInfo:
        return read_versioned(self._info, RunInfo, FORMAT, TrainingError)

    def log(self, **entry: object) -> None:
        with (self.folder / "log.jsonl").open("a", encoding="utf-8") as log:
            print(json.dumps(entry), file=log)

    def save_best(self, network: Network) -> None:
        partial = self._weights.with_suffix(".partial")
        weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
        save_file(weights, partial)
        partial.replace(self._weights)

    def load_best(self) -> Network:
        if not self._weights.exists():
            raise TrainingError(f"{self.folder} has no weights: it stopped in its first epoch")
        info = self.read_info()
        architecture = info.recipe.model.model_copy(update={"pretrained": False})
        network = Network(architecture, len(info.vocabulary) + 1)
        try:
            network.load_state_dict(load_file(self._weights))
        except (SafetensorError, RuntimeError) as error:
            raise TrainingError(f"{self._weights} is damaged: {error}") from None
        return network.eval()
