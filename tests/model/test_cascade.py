from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    SAMPLE,
    SAMPLE_TEXT,
    changed_demo,
    pictures_of,
    serving,
    write_frames,
    write_video,
)

from signgloss import Client, Recognizer
from signgloss.evaluation.wer import Counts
from signgloss.model.features.cascade import EVERY_FRAME, Cascade
from signgloss.model.meter import Meter
from signgloss.training.export.cascade import STRIDES, fit_cascade

CASCADE = Cascade(strides=(8, 4, 2, 1), confidence=0.9)
BLANK, SURE, TORN = [0.998, 0.001, 0.001], [0.001, 0.998, 0.001], [0.001, 0.5, 0.499]


def looked_at(cascade, frames, *passes):
    """The frames encoded, when the sequence model gives these answers in turn."""
    looked, answers = set(), iter(passes)

    def look(numbers):
        looked.update(numbers)
        return np.float32(numbers)[:, None]

    features, _ = cascade.read(frames, look, lambda _: np.log(np.float32(next(answers))))
    nearest = np.abs(np.subtract.outer(frames, sorted(looked))).min(axis=1)
    assert np.abs(features[:, 0] - frames).tolist() == nearest.tolist()
    return looked


def with_step(step):
    return [BLANK] * 5 + [step] + [BLANK] * 6


def test_a_sure_first_pass_is_accepted_also_when_a_gloss_lies_between_two_steps():
    half = [0.25, 0.749, 0.001]
    for first in (with_step(SURE), [BLANK] * 5 + [half, half] + [BLANK] * 5):
        assert looked_at(CASCADE, range(48), first) == set(range(0, 48, 8))


def test_more_frames_are_encoded_only_around_the_doubt_and_until_two_passes_agree():
    other, coarse = with_step([0.001, 0.499, 0.5]), set(range(0, 48, 8))
    assert looked_at(CASCADE, range(48), with_step(TORN), with_step(TORN)) == coarse | {20}
    wavering = [with_step(TORN), other] * 2
    assert looked_at(CASCADE, range(48), *wavering) == coarse | set(range(16, 28))


@given(st.sampled_from(STRIDES), st.integers(0, 20), st.integers(1, 60), st.integers(0, 10**6))
def test_any_range_is_read_from_its_own_frames(strides, start, length, seed):
    frames = range(4 * start, 4 * start + length)
    passes = np.random.default_rng(seed).dirichlet([0.3] * 3, (4, -(-length // 4))) + 1e-9
    assert looked_at(Cascade(strides=strides, confidence=0.9), frames, *passes) <= set(frames)
    assert looked_at(EVERY_FRAME, frames, *passes) == set(frames)


def fitted(
    words, lost, gloss_frames=16, share=lambda cascade: cascade.confidence / cascade.strides[0]
):
    def through(cascade):
        counts = Counts(words, 10 + lost(cascade))
        return SimpleNamespace(score=lambda: counts, share_encoded=share(cascade))

    return fit_cascade(Counts(words, 10), through, gloss_frames)


def test_export_takes_the_thriftiest_that_keeps_the_accuracy():
    best = fitted(300, lambda c: 4 if c.strides[0] == 8 or c.confidence == 0.9 else 3)
    assert best == Cascade(strides=(6, 3, 1), confidence=0.95, frames_encoded=0.158)
    assert fitted(300, lambda _: 4) is None
    assert fitted(300, lambda _: 0, gloss_frames=11).strides == (4, 2, 1)
    assert fitted(199, lambda _: 0) is None
    assert fitted(300, lambda _: 0, share=lambda _: 0.85) is None
    assert fitted(10_000, lambda _: 30).strides[0] == 8


@pytest.fixture(scope="module")
def skipping(tmp_path_factory):
    cascade = {"strides": [2, 1], "confidence": 0.98, "frames_encoded": 0.6}
    return changed_demo(tmp_path_factory.mktemp("cascade") / "skipping", cascade=cascade)


def test_a_request_can_turn_it_off(skipping, demo):
    with serving(skipping) as url:
        client = Client(url)
        assert client.recognize(SAMPLE).text == SAMPLE_TEXT
        skipped = url.metric("signgloss_frames_encoded_total")
        assert (
            client.recognize(SAMPLE, cascade=False).candidates == demo.recognize(SAMPLE).candidates
        )
        assert 24 <= skipped < url.metric("signgloss_frames_encoded_total") - skipped == 47
        assert client.served().frames_encoded == 0.6


def test_no_frame_is_encoded_twice_where_windows_overlap(skipping, demo, tmp_path):
    video = write_video(tmp_path / "long.mp4", pictures_of(SAMPLE) * 12)
    for recognizer, most in ((Recognizer(skipping), 400), (demo, 12 * 47)):
        result = recognizer.recognize(video, meter=(meter := Meter()))
        assert result.text == " ".join([SAMPLE_TEXT] * 12)
        assert meter.encoded <= most <= meter.frames


def test_a_picture_in_which_nothing_has_changed_is_not_encoded_again(demo, tmp_path):
    pictures = pictures_of(SAMPLE)
    flicker = [pictures[-1].clip(0, 250) + at % 2 for at in range(1, 31)]
    video = write_frames(tmp_path / "frames", [*pictures, *flicker, *flicker[-1:] * 20])
    for cascade, most in ((True, len(pictures) + 1), (False, len(pictures) + 30)):
        result = demo.recognize(video, fps=10, cascade=cascade, meter=(meter := Meter()))
        assert result.text == SAMPLE_TEXT
        assert meter.encoded <= most
    assert meter.encoded == most
