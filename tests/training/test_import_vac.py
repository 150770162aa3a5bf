"""Checkpoints as VAC saves them, with made-up weights whose outputs its own code has given."""

import csv
import os
import pickle
import random
import zlib
from collections import Counter

import cv2
import numpy as np
import pytest
import torch
from support import run, serving, write_frames

from signgloss import Client, CorpusError, ModelError, Recognizer
from signgloss.model.engine.probe import read_probe
from signgloss.model.engine.sessions import Sessions
from signgloss.model.folder import ModelFolder
from signgloss.options import Excerpt
from signgloss.training.export.vac import import_vac
from signgloss.training.export.vac.network import load_network
from signgloss.training.export.vac.pickles import read_checkpoint, read_glosses
from signgloss.video import read_pictures

CLIP = "phoenix-clips/videos/01April_2010_Thursday_heute-6698.mp4"


def made_up_weights(data, form):
    weights = {}
    for row in csv.DictReader((data / f"vac/{form}.weights.csv").read_text().splitlines()):
        shape = [int(side) for side in row["shape"].split("x") if side]
        drawn = np.random.RandomState(zlib.crc32(row["seed_text"].encode())).standard_normal(shape)
        weights[row["key"]] = torch.tensor(drawn * float(row["std"]) + float(row["mean"])).float()
    return weights


def save_checkpoint(path, weights):
    generators = {"torch": torch.get_rng_state(), "numpy": np.random.get_state()}
    content = {
        "epoch": 39,
        "model_state_dict": weights,
        "optimizer_state_dict": {"state": {}, "param_groups": [{"lr": np.float64(1e-4)}]},
        "scheduler_state_dict": {"milestones": Counter([20, 35])},
        "rng_state": generators | {"random": random.getstate()},
    }
    torch.save(content, path)
    return path


@pytest.fixture(scope="module")
def frames(data):
    """As VAC reads and scales them."""
    capture, found = cv2.VideoCapture(str(data / CLIP)), []
    while (picture := capture.read()[1]) is not None:
        found.append(cv2.resize(picture, (256, 256), interpolation=cv2.INTER_LANCZOS4)[..., ::-1])
    return np.stack(found)


@pytest.fixture(scope="module")
def imported(data, tmp_path_factory):
    folder, glosses = tmp_path_factory.mktemp("vac"), data / "vac/gloss_dict.npy"
    # As from several GPUs.
    weights = made_up_weights(data, "smkd")
    wrapped = {key.replace("conv2d.", "conv2d.module."): value for key, value in weights.items()}
    save_checkpoint(folder / "smkd.pt", wrapped)
    import_vac(folder / "smkd.pt", glosses, folder / "smkd")
    save_checkpoint(folder / "vac.pt", made_up_weights(data, "vac"))
    said = run("import", "vac", "vac.pt", "--glosses", glosses, "--out", "vac", cwd=folder).stderr
    assert "Without --corpus it lacks int8" in said
    return folder


@pytest.mark.parametrize("form", ["vac", "smkd"])
def test_it_gives_the_log_probabilities_of_vacs_own_code(data, imported, frames, form, tmp_path):
    model = ModelFolder(imported / form)
    sessions, spec = Sessions(model, "cpu", "fp32"), model.card.input
    source = write_frames(tmp_path / "frames", frames)
    pictures = np.stack([*read_pictures(source, spec, Excerpt(fps=25))])
    found = sessions.log_probs(sessions.encode(spec.centre(pictures).copy()).result())
    assert np.abs(found - np.load(data / f"vac/{form}.log_probs.npy").squeeze()).max() < 0.001
    assert (model.card.format, model.card.merges_repeats) == (2, True)


def test_a_video_is_scaled_nearly_as_opencv_scales_it(data, imported, frames):
    spec = ModelFolder(imported / "vac").card.input
    pictures = np.stack([*read_pictures(data / CLIP, spec, Excerpt())])
    assert np.abs(pictures.astype(int) - frames).mean() < 1.5


def test_it_is_deployed_served_and_streamed_like_any_model(data, imported, frames, tmp_path):
    run("deploy", imported / "smkd", "--store", tmp_path / "store", "--name", "weather")
    recognizer = Recognizer(imported / "smkd")
    with serving(tmp_path / "store") as url:
        served = Client(url).recognize(data / CLIP, end=1)
    assert served.candidates == recognizer.recognize(data / CLIP, end=1).candidates
    assert [*recognizer.stream((at / 25, frames[at].copy()) for at in range(8))][-1].done


def test_with_a_corpus_it_is_fitted_like_our_own(data, imported, tmp_path):
    arguments = imported / "vac.pt", data / "vac/gloss_dict.npy", tmp_path / "model"
    for glosses, split in (("WETTER MORGEN", "train"), ("WAVE", "dev")):
        (tmp_path / f"{split}.csv").write_text(f"video,end,glosses\n{data / CLIP},0.4,{glosses}\n")
    with pytest.raises(CorpusError, match="knows under half"):
        import_vac(*arguments, corpus=tmp_path)
    (tmp_path / "dev.csv").write_text((tmp_path / "train.csv").read_text())
    card = import_vac(*arguments, corpus=tmp_path)
    assert {"encoder.int8.onnx", "language-model.arpa", "novelty.onnx"} <= set(card.checksums)
    assert card.calibration
    model, features = (
        ModelFolder(tmp_path / "model"),
        np.random.default_rng(0).random((9, 512), "f"),
    )
    assert "sequence.int8.onnx" in read_probe(model)
    exact, rough = (Sessions(model, "cpu", each).log_probs(features) for each in ("fp32", "int8"))
    assert 0 < np.abs(rough - exact).max() < 0.1
    assert (card.gloss_frames, card.input.fps, card.merges_repeats) == (5, 25, True)


class Harmful:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_neither_file_can_run_code(tmp_path):
    harmful = Harmful(tmp_path / "ran")
    torch.save({"model_state_dict": {}, "rng_state": harmful}, tmp_path / "a.pt")
    np.save(tmp_path / "a.npy", {"A": [1, harmful]})
    for read, name in ((read_checkpoint, "a.pt"), (read_glosses, "a.npy")):
        with pytest.raises(ModelError, match=r"it would run \w+\.mkdir"):
            read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"<html>Quota exceeded", pickle.dumps([1]), b"PK\3\4"])
def test_a_file_of_another_kind_is_named(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    for read in (read_checkpoint, read_glosses):
        with pytest.raises(ModelError, match=r"file (is not|cannot be read)"):
            read(tmp_path / "file")


def test_glosses_go_by_their_classes_and_leave_none_out(tmp_path):
    np.save(tmp_path / "a.npy", {"ZWÖLF": [2, 9], "NULL": [1, 1]})
    assert read_glosses(tmp_path / "a.npy") == ["NULL", "ZWÖLF"]
    np.save(tmp_path / "a.npy", {"A": [0, 9], "B": [1, 1]})
    with pytest.raises(ModelError, match="classes 1 to 2"):
        read_glosses(tmp_path / "a.npy")


def test_other_layouts_and_dictionaries_are_refused_by_name(imported, tmp_path):
    weights = read_checkpoint(imported / "vac.pt")
    for other, cause in [
        (weights | {"conv2d.corr1.down_conv.weight": torch.ones(1)}, "is a CorrNet checkpoint"),
        (weights | {"conv2d.layer1.2.conv1.weight": torch.ones(1)}, "also has conv2d.layer1.2"),
        ({"encoder.0.weight": torch.ones(1)}, "its parts are encoder"),
    ]:
        with pytest.raises(ModelError, match=cause):
            load_network(other, tmp_path)
    np.save(tmp_path / "a.npy", {"A": [1, 1]})
    with pytest.raises(ModelError, match=r"knows 1115 glosses and .* lists 1;"):
        import_vac(imported / "vac.pt", tmp_path / "a.npy", tmp_path / "model")
