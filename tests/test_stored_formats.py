"""What a release wrote must open in every later one. The files in stored/ never change."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from support import no_progress, tiny_recipe

from signgloss import TrainingError
from signgloss.model.folder import Card
from signgloss.training.run import Run
from signgloss.training.train import train

STORED = Path(__file__).with_name("stored")


def test_a_format_1_run_opens(tmp_path):
    shutil.copy(STORED / "run-1.json", tmp_path / "run.json")
    shapes = map(str.split, (STORED / "run-1-weights.txt").read_text().splitlines())
    weights = {name: torch.ones([int(side) for side in shape]) for name, *shape in shapes}
    save_file(weights, tmp_path / "best.safetensors")
    assert all(parameter.eq(1).all() for parameter in Run(tmp_path).load_best().parameters())


def test_a_format_1_model_card_opens():
    card = Card.model_validate_json((STORED / "model-1.json").read_text())
    assert (card.input.fps, card.input.size, card.cpu_precision) == (10, 112, "int8")


def test_a_run_in_a_newer_format_is_refused_by_name(corpus, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2}')
    (tmp_path / "checkpoint.safetensors").write_text("in a layout that we do not know")
    with pytest.raises(TrainingError, match="upgrade signgloss"):
        train(corpus, tmp_path, tiny_recipe(), no_progress())
