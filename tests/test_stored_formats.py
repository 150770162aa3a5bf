"""What a release wrote must open in every later one. The files in stored/ never change."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from support import run, serving, tiny_recipe

from signgloss import Client, Recognizer, TrainingError
from signgloss.corpus.manifest import read_manifest
from signgloss.model.folder import Card
from signgloss.training.export import export
from signgloss.training.runner.run import Run
from signgloss.training.train import train

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("number", [1, 2])
def test_a_run_in_each_format_opens(tmp_path, number):
    shutil.copy(STORED / f"run-{number}.json", tmp_path / "run.json")
    shapes = map(str.split, (STORED / f"run-{number}-weights.txt").read_text().splitlines())
    weights = {name: torch.ones([int(side) for side in shape]) for name, *shape in shapes}
    save_file(weights, tmp_path / "best.safetensors")
    assert all(parameter.eq(1).all() for parameter in Run(tmp_path).load_best().parameters())


def test_a_format_1_model_card_opens():
    card = Card.model_validate_json((STORED / "model-1.json").read_text())
    assert (card.input.fps, card.input.size, card.cpu_precision) == (10, 112, "int8")


def test_a_format_2_model_card_opens_whole():
    stored = json.loads((STORED / "model-2.json").read_text())
    assert Card.model_validate(stored).model_dump(mode="json").items() >= stored.items()


def test_a_run_in_a_newer_format_is_refused_by_name(corpus, tmp_path):
    (tmp_path / "run.json").write_text('{"format": 3}')
    (tmp_path / "checkpoint.safetensors").write_text("in a layout that we do not know")
    with pytest.raises(TrainingError, match="upgrade signgloss"):
        train(corpus, tmp_path, tiny_recipe())


@pytest.fixture
def released(data, tmp_path):
    """A copy of what release 0.2.0 wrote."""
    copy = shutil.copytree(data / "released/0.2.0", tmp_path / "released")
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o700)
    return copy


def test_the_released_model_and_store_give_the_saved_glosses(released):
    _, *saved = map(json.loads, (released / "results.jsonl").read_text().splitlines())
    videos = [sentence.video for sentence in read_manifest(released / "corpus/test.csv")]
    expected = [[each["text"] for each in line["candidates"]] for line in saved]
    with serving(released / "store") as url:
        for recognizer in (Recognizer(released / "model"), Client(url)):
            results = [recognizer.recognize(video, find_signer=False) for video in videos]
            assert [[each.text for each in r.candidates] for r in results] == expected
    scored = run("score", released / "corpus/test.csv", released / "results.jsonl", "--json")
    assert json.loads(scored.stdout)["sentences"] == len(videos)


def test_the_released_run_resumes_exports_and_can_be_trained_on(released, tmp_path):
    corpus, earlier = released / "corpus", Run(released / "run")
    plan, state = earlier.read_info().plan, earlier.read_state()
    assert earlier.load_best("cma 1")
    # As if it had been stopped before its last stage.
    last = state.finished.pop()
    state.history = [epoch for epoch in state.history if epoch.stage != last]
    earlier.save_checkpoint(state, network=earlier.read_group("network"))
    # The same command, though the recipe that its file extends has changed since.
    epochs = [
        f"{kind}.epochs={getattr(plan.recipe, kind).epochs}" for kind in ("warmup", "refine", "cma")
    ]
    for _ in range(2):
        train(corpus, earlier.folder, tiny_recipe(*epochs), max_steps=plan.max_steps)
    assert earlier.read_state().finished[-1] == last
    assert (earlier.read_info().format, earlier.read_info().plan) == (1, plan)
    export(earlier.folder, tmp_path / "model", corpus=corpus, compact=True)
    assert Recognizer(tmp_path / "model").info.glosses == earlier.read_info().vocabulary
    train(corpus, tmp_path / "next", plan.recipe, max_steps=1, start_from=earlier.folder)
    assert Run(tmp_path / "next").read_state().finished[-1] == last
