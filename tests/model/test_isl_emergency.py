"""The built-in default model on real, spliced signing."""

import json

import numpy as np
import pytest
from support import pictures_of, run, write_hlg, write_video

from signgloss import Recognizer
from signgloss.corpus.manifest import read_manifest


@pytest.fixture(scope="module")
def model():
    return Recognizer(device="cpu")


def test_the_test_split_scores_the_same_served_and_in_process(data, url, model):
    manifest = data / "isl-emergency/test.csv"
    served = json.loads(run("evaluate", manifest, "--url", url, "--json").stdout)
    local = json.loads(run("evaluate", manifest, "--json").stdout)
    assert served.pop("latency").keys() == local.pop("latency").keys()
    assert served == local
    assert model.info.precision == "int8"
    assert served["wer"] <= 4


def rotated(path, pictures):
    turned = [np.rot90(picture, -1) for picture in pictures]
    return write_video(path, turned, 5, tune=lambda stream: stream.set_display_rotation(90))


def variable_rate(path, pictures):
    shown = [
        (at + part / (1 + at % 4)) / 5 for at in range(len(pictures)) for part in range(1 + at % 4)
    ]
    return write_video(path, [pictures[int(5 * time + 1e-6)] for time in shown], 5, times=shown)


SAVED = {
    "rotated": rotated,
    "30 fps": lambda path, pictures: write_video(path, np.repeat(pictures, 6, axis=0), 30),
    "variable rate": variable_rate,
    "WebM": lambda path, pictures: write_video(path.with_suffix(".webm"), pictures, 5, codec="vp9"),
    "HLG": lambda path, pictures: write_hlg(path, pictures, 5),
    "16:9": lambda path, pictures: write_video(
        path, np.pad(pictures, ((0, 0), (0, 0), (100, 100), (0, 0))), 5
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_sentence_gives_the_same_glosses_however_it_was_saved(data, model, tmp_path, how):
    video = data / "isl-emergency/videos/test_000.mp4"
    expected = model.recognize(video).text
    assert expected
    assert model.recognize(SAVED[how](tmp_path / "a.mp4", pictures_of(video))).text == expected


def test_the_board_without_hands_gives_no_glosses(data, model, tmp_path):
    sentences = read_manifest(data / "isl-emergency/dev.csv")
    for signer in {sentence.signer for sentence in sentences}:
        frames = [p for s in sentences if s.signer == signer for p in pictures_of(s.video)[::8]]
        # Hands are lighter than the board, and so often in the middle that a median keeps one.
        board = np.quantile(frames, 0.25, axis=0).astype(np.uint8)
        assert model.recognize(write_video(tmp_path / "a.mp4", [board] * 30, 5)).text == ""


def test_other_footage_gives_nothing_or_uncertain_and_its_own_seldom_does(data, model):
    other = [*data.glob("elan/*.mp4"), *data.glob("speed/*"), *data.glob("containers/*")]
    videos = [path for path in other if path.suffix != ".csv" and "audio" not in path.name]
    results = [model.recognize(video) for video in videos]
    assert len(results) == 30
    assert np.mean([result.uncertain or not result.text for result in results]) >= 0.9
    own = read_manifest(data / "isl-emergency/test.csv")
    assert np.mean([model.recognize(sentence.video).uncertain for sentence in own]) <= 0.15
