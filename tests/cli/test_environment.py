"""What every command takes from its surroundings, and what it leaves unloaded."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import SAMPLE, run, write_video

from signgloss import Limits, Recognizer, VideoLimitError
from signgloss.corpus.prepare.lengths import file_length

VARIABLE = "SIGNGLOSS_MAX_PIXELS"


def test_help_imports_neither_torch_nor_onnx_runtime():
    command = [sys.executable, "-X", "importtime", "-m", "signgloss", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "signgloss.cli" in imported
    assert not {"torch", "onnxruntime"} & set(imported)


def test_the_variable_opens_5k_video(tmp_path, monkeypatch):
    video = write_video(tmp_path / "a.mp4", [np.zeros((2880, 5120, 3), np.uint8)] * 2)
    readers = (lambda: file_length(video), lambda: Recognizer("demo").recognize(video))
    for read in readers:
        with pytest.raises(VideoLimitError, match=VARIABLE):
            read()
    monkeypatch.setenv(VARIABLE, str(5120 * 2880))
    length, result = (read() for read in readers)
    assert (length.frames, result.region.height > 2160) == (2, True)
    assert Limits(pixels=7).pixels == 7


@pytest.mark.parametrize("command", ["train", "deploy"])
def test_commands_without_the_option_follow_the_variable(corpus, tmp_path, command):
    arguments = {
        "train": [corpus, "--out", tmp_path / "run"],
        "deploy": ["demo", "--store", tmp_path / "store", "--check", corpus / "dev.csv"],
    }
    said = run(command, *arguments[command], status=1, env=os.environ | {VARIABLE: "30000"}).stderr
    assert f"past the limit of 30000 pixels ({VARIABLE}" in said


def test_the_option_overrides_the_variable():
    options = ["--model", "demo", "--max-pixels", 192 * 192]
    assert "WAVE" in run("recognize", SAMPLE, *options, env=os.environ | {VARIABLE: "1"}).stdout


@pytest.mark.parametrize("value", ["5120x2880", "0"])
def test_a_mistyped_variable_is_named_once(value):
    said = run("recognize", SAMPLE, status=1, env=os.environ | {VARIABLE: value}).stderr
    assert said.startswith(f"error: {VARIABLE} is width times height")
    assert said.count("\n") == 1
