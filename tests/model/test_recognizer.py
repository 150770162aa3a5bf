"""Recognition in process, with the built-in demo model."""

import io
import json
import math
import os
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from support import MODELS, SAMPLE, SAMPLE_TEXT, SAMPLES, pictures_of, write_frames, write_video

from signgloss import Client, DeviceError, ModelError, OptionError, Recognizer
from signgloss.corpus.drawn.corpus import draw_sentence
from signgloss.corpus.drawn.signer import Signer
from signgloss.corpus.drawn.signs import SIGNS
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import count_errors
from signgloss.model.engine.runtime import has_cuda_build
from signgloss.model.folder import BUILT_IN


def test_the_samples_are_recognised_with_their_repeats(demo):
    samples = read_manifest(SAMPLES / "samples.csv")
    assert len(samples) == 3
    assert any(a == b for sample in samples for a, b in pairwise(sample.glosses))
    assert [demo.recognize(s.video).text for s in samples] == [" ".join(s.glosses) for s in samples]


def test_candidates_are_distinct_ranked_and_timed(demo):
    result = demo.recognize(SAMPLE, top_k=20, beam_width=2)
    scores = [candidate.score for candidate in result.candidates]
    assert len({candidate.text for candidate in result.candidates}) == 20
    assert scores == sorted(scores, reverse=True)
    assert sum(map(math.exp, scores)) <= 1.001
    assert (result.region, result.uncertain) == ((0, 0, 192, 192), False)
    for candidate in result.candidates:
        assert candidate.text.split() == [gloss.gloss for gloss in candidate.glosses]
        times = [0, *(t for g in candidate.glosses for t in (g.start, g.end)), result.duration]
        assert times == sorted(times)
        assert all(g.start < g.end and 0 <= g.confidence <= 1 for g in candidate.glosses)


def test_alpha_and_beta_move_the_scores(demo, url):
    def odds_of_a_shorter_one(recognizer, **weights):
        best, *others = recognizer.recognize(SAMPLE, top_k=20, **weights).candidates
        return max(c.score for c in others if len(c.glosses) == 3) - best.score

    plain = odds_of_a_shorter_one(demo)
    assert odds_of_a_shorter_one(demo, beta=-1) == pytest.approx(plain + 1, abs=0.05)
    assert odds_of_a_shorter_one(Client(url, "demo"), alpha=0.5) > plain + 0.1


def test_every_kind_of_source_gives_the_same_result(demo, tmp_path):
    expected = demo.recognize(SAMPLE)
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:  # noqa: PTH123
        pipe.write(SAMPLE.read_bytes())
    with SAMPLE.open("rb") as file, open(reading, "rb") as pipe:  # noqa: PTH123
        for source in (
            str(SAMPLE),
            SAMPLE.read_bytes(),
            io.BytesIO(SAMPLE.read_bytes()),
            file,
            pipe,
        ):
            assert demo.recognize(source) == expected
    assert (
        demo.recognize(write_frames(tmp_path / "f", pictures_of(SAMPLE)), fps=10).text
        == SAMPLE_TEXT
    )


def test_a_result_is_the_same_alone_and_among_others(demo):
    videos = sorted(SAMPLES.glob("*.mp4")) * 4
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(demo.recognize, videos)) == [demo.recognize(v) for v in videos]


def test_crop_and_start_find_a_signer_and_times_stay_the_videos(demo, tmp_path):
    inset = [np.pad(p, ((60, 20), (300, 8), (0, 0))) for p in pictures_of(SAMPLE)]
    path = write_video(tmp_path / "inset.mp4", [0 * inset[0]] * 50 + inset)
    result = demo.recognize(path, crop=(300, 60, 192, 192), start=5)
    assert (result.text, result.region) == (SAMPLE_TEXT, (300, 60, 192, 192))
    alone = demo.recognize(SAMPLE).candidates[0].glosses
    starts = [gloss.start - 5 for gloss in result.candidates[0].glosses]
    assert starts == pytest.approx([gloss.start for gloss in alone], abs=0.41)


def test_a_video_of_several_windows(demo, tmp_path):
    rng = random.Random(0)
    glosses = rng.choices(list(SIGNS), k=120)
    draw_sentence(tmp_path / "long.mp4", glosses, Signer(rng), rng)
    result = demo.recognize(tmp_path / "long.mp4")
    assert count_errors(glosses, result.text.split()).wer < 5
    assert len({candidate.text for candidate in result.candidates}) == 5
    assert not result.uncertain
    assert result.duration - 4 < result.candidates[0].glosses[-1].end <= result.duration


def test_one_frame_works(demo, tmp_path):
    result = demo.recognize(write_video(tmp_path / "one.mp4", pictures_of(SAMPLE)[:1], fps=60))
    assert (result.text, result.duration) == ("", 0.017)


@pytest.mark.parametrize("model", BUILT_IN)
@pytest.mark.parametrize("frames", [1, 30, 300])
def test_black_video_and_an_empty_room_give_no_glosses(tmp_path, model, frames):
    room = np.full((120, 160, 3), (205, 195, 170), np.uint8)
    room[90:], room[20:90, 100:130], room[25:55, 30:70] = (
        (110, 80, 50),
        (70, 50, 40),
        (240, 250, 255),
    )
    noise = np.random.default_rng(0).integers(-4, 1, (frames, 120, 160, 1))
    recognizer = Recognizer(model)
    for pictures in (np.zeros((frames, 120, 160, 3), np.uint8), (room + noise).astype(np.uint8)):
        best = recognizer.recognize(write_video(tmp_path / "a.mp4", pictures)).candidates[0]
        assert (best.text, best.glosses) == ("", [])


def test_cancelling_stops_before_the_video_is_read(demo):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        demo.recognize(SAMPLE, cancel=cancel)


@pytest.mark.parametrize(
    "options",
    [{"top_k": 0}, {"beam_width": 10**6}, {"crop": "1,2,3"}, {"crop": (0, 0, 0, 5)}, {"topk": 1}],
)
def test_a_wrong_option_is_named(demo, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        demo.recognize(SAMPLE, **options)


def test_asking_for_cuda_without_it_is_an_error():
    if has_cuda_build():
        pytest.skip("onnxruntime-gpu is installed")
    with pytest.raises(DeviceError, match=r"\[gpu\]"):
        Recognizer("demo", device="cuda")


def test_both_runtimes_at_once_give_the_fix(tmp_path, monkeypatch):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(DeviceError, match="pip uninstall"):
        Recognizer("demo")


def test_no_runtime_gives_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DeviceError, match=r"\[cpu\]"):
        Recognizer("demo")


def test_serving_imports_no_torch_and_the_runtime_only_with_telemetry_off():
    script = """
import os, sys, signgloss.cli, signgloss.service.app
assert "onnxruntime" not in sys.modules
signgloss.Recognizer("demo").recognize(sys.argv[1])
print(os.environ["ORT_DISABLE_TELEMETRY"], "torch" in sys.modules)
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert (
        subprocess.check_output([sys.executable, "-c", script, SAMPLE], env=environment)
        == b"1 False\n"
    )


def test_the_built_in_models_are_small():
    assert sum(path.stat().st_size for path in MODELS.rglob("*") if path.is_file()) <= 16_000_000


def test_a_models_version_follows_its_content_and_damage_is_refused(demo, tmp_path):
    copy = shutil.copytree(MODELS / "demo", tmp_path / "mine")
    card = json.loads((copy / "model.json").read_text())
    assert (Recognizer(copy).info.name, Recognizer(copy).info.version) == (
        "mine",
        demo.info.version,
    )

    (copy / "model.json").write_text(json.dumps(card | {"gloss_frames": 3}))
    assert Recognizer(copy).info.version != demo.info.version
    (copy / "sequence.onnx").write_bytes((copy / "sequence.onnx").read_bytes()[:-1])
    with pytest.raises(ModelError, match=r"sequence\.onnx is damaged"):
        Recognizer(copy)
    (copy / "model.json").write_text('{"format": 3}')
    with pytest.raises(ModelError, match="upgrade signgloss"):
        Recognizer(copy)
    with pytest.raises(ModelError, match="isl-emergency, demo"):
        Recognizer(tmp_path / "missing")
