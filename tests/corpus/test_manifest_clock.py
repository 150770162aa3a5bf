"""A manifest's times are a player's, and what release 0.2.0 made of a manifest stays usable."""

import re

import pytest
from support import SAMPLE, SAMPLE_TEXT, as_begun_by_0_2, pictures_of, tiny_recipe, with_sound
from typer.testing import CliRunner

from signgloss.cli import app
from signgloss.corpus.clock import clock_warning
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import gloss_key
from signgloss.training.train import open_trainer


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    path = tmp_path_factory.mktemp("late") / "late.mkv"
    return with_sound(path, pictures_of(SAMPLE), 10, "libx264", "pcm_s16le", picture_at=3)


@pytest.mark.parametrize(
    ("files", "times", "step"),
    [
        ({}, "0,4", 'add that offset to each start and end, .* save {"format":2} as'),
        ({"corpus.json": '{"format": 1, "protocol": "phoenix2014"}'}, "1,", ':2,"protocol":"phoe'),
        ({"corpus.json": '{"format": 1}', "prepare.log": ""}, "3,4", "add nothing .* elan again"),
        ({"corpus.json": '{"format": 2}'}, "3,4", None),
        ({}, "0,", None),
    ],
)
def test_an_excerpt_on_an_unstated_clock_is_named(tmp_path, late, files, times, step):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    rows = f"video,start,end,glosses\n{late},{times},A\n{SAMPLE},1,2,A\nlost.mp4,1,2,A\n"
    (manifest := tmp_path / "m.csv").write_text(rows)
    warning = clock_warning(manifest, read_manifest(manifest))
    if step:
        assert re.search(rf"starts late: late.mkv by 3.000 s\. .*{step}", warning)
    else:
        assert warning is None


@pytest.mark.parametrize(
    "command", ["evaluate {} --model demo", "deploy demo --store s --check {}"]
)
def test_the_commands_that_score_say_so(tmp_path, monkeypatch, late, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.csv").write_text(f"video,start,end,glosses\n{late},3,7.7,{SAMPLE_TEXT}\n")
    done = CliRunner().invoke(app, command.format("m.csv").split(), catch_exceptions=False)
    assert "late.mkv by 3.000 s" in done.stderr
    assert "WER 0.0%" in done.output


def test_a_run_of_0_2_goes_on_with_its_own_reading(tmp_path, late, said):
    (corpus := tmp_path / "corpus").mkdir()
    for split in ("train", "dev"):
        rows = f"video,start,end,glosses\n{late},0,4.5,WAVE\u200b CLAP\n"
        (corpus / f"{split}.csv").write_text(rows, encoding="utf-8")

    def opened():
        with open_trainer(corpus, tmp_path / "run", tiny_recipe()) as trainer:
            return trainer.data.vocabulary, trainer.data.train[0].frames, said()

    vocabulary, frames, warned = opened()
    assert (vocabulary, frames) == (["CLAP", "WAVE"], 15)
    assert "late.mkv by 3.000 s" in warned
    assert "began this run" not in warned
    as_begun_by_0_2(tmp_path / "run", corpus)
    vocabulary, frames, warned = opened()
    assert (vocabulary, frames) == (["CLAP", "WAVE\u200b"], 45)
    assert "signgloss 0.2.0 began this run" in warned
    assert gloss_key(vocabulary[1]) == gloss_key("WAVE")
