"""Training frames every video alike, or takes them whole, and the model says which."""

import json

import numpy as np
import pytest
from support import SAMPLE, pictures_of, tiny_recipe, write_video
from typer.testing import CliRunner

from signgloss import Recognizer, TrainingError
from signgloss.cli import app
from signgloss.options import Excerpt
from signgloss.training.data.corpus import open_corpus
from signgloss.training.data.survey import survey
from signgloss.training.export import export
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.run import Run
from signgloss.training.train import train
from signgloss.video import read_pictures

SHORT = ["rounds=0", "warmup.epochs=1"]


def corpus_of(folder, *videos):
    for split in ("train", "dev"):
        rows = "".join(f"{video},WAVE\n" for video in videos)
        (folder / f"{split}.csv").write_text(f"video,glosses\n{rows}")
    return open_corpus(folder)


def test_only_quick_frames_its_videos():
    framed = [load_recipe(name).model.find_signer for name in ("quick", "paper", "resnet18")]
    assert framed == [True, False, False]


def test_videos_from_a_far_camera_are_framed_like_those_from_a_near_one(tmp_path):
    padded = [np.pad(each, ((150, 42), (20, 172), (0, 0)), "edge") for each in pictures_of(SAMPLE)]
    far = write_video(tmp_path / "far.mp4", padded)
    spec = survey(corpus_of(tmp_path, SAMPLE, far), tiny_recipe().model)
    whole = spec.model_copy(update={"framing": None})

    def signing(video, spec):
        """The share of the pictures that it covers."""
        pictures = np.stack([*read_pictures(video, spec, Excerpt())])
        return (np.ptp(pictures, axis=0).max(axis=2) > 40).mean()

    assert signing(SAMPLE, spec) == signing(SAMPLE, whole)
    assert signing(far, spec) == pytest.approx(signing(SAMPLE, whole), rel=0.2)


def test_a_corpus_that_hardly_moves_is_taken_whole(tmp_path):
    still = write_video(tmp_path / "still.mp4", pictures_of(SAMPLE)[:1] * 12)
    assert survey(corpus_of(tmp_path, still), tiny_recipe().model).framing is None


@pytest.mark.parametrize(("framed", "format_"), [(True, 2), (False, 1)])
def test_a_model_records_its_framing_and_exact_follows_it(corpus, tmp_path, framed, format_):
    run, model = tmp_path / "run", tmp_path / "model"
    train(corpus, run, tiny_recipe(*SHORT, f"model.find_signer={framed}"), max_steps=1)
    card = export(run, model)
    assert (Run(run).read_info().format, card.format) == (2, format_)
    assert (card.input.framing is not None) == framed
    assert Recognizer(model).info.finds_signer
    words = ["evaluate", str(corpus / "dev.csv"), "--model", str(model), "--exact", "--json"]
    figures = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert figures["decoding"]["find_signer"] == framed


def test_weights_keep_the_framing_that_they_began_with(corpus, tmp_path):
    framing, whole = tiny_recipe(*SHORT), tiny_recipe(*SHORT, "model.find_signer=false")
    train(corpus, earlier := tmp_path / "earlier", whole, max_steps=1)
    assert "find_signer" not in (earlier / "run.json").read_text()
    train(corpus, earlier, framing, max_steps=1)
    train(corpus, tmp_path / "next", framing, max_steps=1, start_from=earlier)
    assert Run(tmp_path / "next").read_info().footage.input.framing is None
    train(corpus, tmp_path / "framed", framing, max_steps=1)
    with pytest.raises(TrainingError, match=r"another model\.find_signer"):
        train(corpus, tmp_path / "framed", whole, max_steps=1)
