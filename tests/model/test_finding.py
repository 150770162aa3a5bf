"""A picture model looks where the signing is, and says where that was."""

import numpy as np
import pytest
from support import (
    SAMPLE,
    SAMPLE_TEXT,
    SAMPLES,
    changed_demo,
    pictures_of,
    write_frames,
    write_video,
)

from signgloss import Recognizer
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.system import System
from signgloss.model.engine.sessions import Sessions
from signgloss.model.folder import ModelFolder
from signgloss.options import Options
from signgloss.training.export.dev_set import DevSet
from signgloss.video.exposure import brightened, least_white, white_of
from signgloss.video.stream import as_file

PICTURES = pictures_of(SAMPLE)
CENTRE = (160, 0, 448, 448)


def at(x, y, pictures=PICTURES):
    """In a picture of 768 by 448."""
    return [np.pad(each, ((y, 256 - y), (x, 576 - x), (0, 0)), "edge") for each in pictures]


def assert_about(region, x, y):
    """The sample's own picture, which the demo model's training videos are like."""
    middle = region.x + region.width / 2, region.y + region.height / 2
    assert middle == pytest.approx((x + 96, y + 96), abs=35)
    assert 150 < region.width == region.height < 270


@pytest.fixture(scope="module")
def aside(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("aside") / "aside.mp4", at(10, 100))


@pytest.mark.parametrize("video", sorted(SAMPLES.glob("*.mp4")), ids=lambda path: path.stem)
def test_well_framed_video_is_read_exactly_as_without_finding(demo, video):
    assert demo.recognize(video) == demo.recognize(video, find_signer=False)


def test_a_small_signer_at_one_side_is_found(demo, aside):
    result = demo.recognize(aside)
    assert (result.text, result.size, result.movement_outside) == (SAMPLE_TEXT, (768, 448), False)
    assert [segment.region for segment in result.segments] == [result.region]
    assert_about(result.region, 10, 100)


def test_a_crop_wins(demo, aside):
    assert demo.recognize(aside, crop=(400, 0, 200, 200)).region == (400, 0, 200, 200)


def test_looking_at_the_centre_reports_the_movement_outside(demo, aside, tmp_path):
    earlier = Recognizer(changed_demo(tmp_path / "earlier", framing=None))
    for result in (demo.recognize(aside, find_signer=False), earlier.recognize(aside)):
        assert (result.region, result.movement_outside, result.uncertain) == (CENTRE, True, True)
        assert "outside the region" in result.doubt


def test_of_two_signers_one_is_read_and_the_other_reported(demo, tmp_path):
    both = [np.hstack([each, np.zeros((192, 256, 3), np.uint8), each]) for each in PICTURES]
    result = demo.recognize(write_video(tmp_path / "both.mp4", both))
    assert (result.text, result.movement_outside) == (SAMPLE_TEXT, True)


def moving():
    left, right = at(10, 100), at(540, 20)
    return [*left, *left[-1:] * 15, *right[:1] * 15, *right]


def test_the_region_follows_a_signer_between_segments(demo, tmp_path):
    first, second = demo.recognize(write_video(tmp_path / "moving.mp4", moving())).segments
    assert first.text == second.text == SAMPLE_TEXT
    assert_about(first.region, 10, 100)
    assert_about(second.region, 540, 20)


@pytest.mark.parametrize("sent", [np.asarray, as_file], ids=["arrays", "JPEGs"])
def test_a_stream_finds_the_signer_and_follows(demo, sent):
    pictures = map(sent, [*moving(), *at(540, 20)])
    updates = list(demo.stream((number / 10, each) for number, each in enumerate(pictures)))
    assert_about(next(each for each in updates if each.duration > 5).region, 10, 100)
    assert_about(updates[-1].region, 540, 20)
    assert " ".join(g.gloss for each in updates for g in each.final).endswith(SAMPLE_TEXT)


def test_results_saved_before_finding_came_were_of_the_centre(demo, tmp_path):
    now = System.of(demo, Options())
    saved = now.model_copy(deep=True)
    del saved.decoding["find_signer"]
    assert saved.changes(now) == "find_signer was False and is now True"
    assert saved.changes(System.of(demo, Options(find_signer=False))) == ""
    # A model that cannot find the signer does the same either way.
    earlier = Recognizer(changed_demo(tmp_path / "earlier", framing=None))
    assert "find_signer" not in System.of(earlier, Options()).decoding


def test_a_picture_darker_than_the_training_ones_is_brightened_and_others_are_left(demo, tmp_path):
    pictures = pictures_of(SAMPLE)
    least = least_white(map(white_of, pictures))
    assert all(brightened(each, least) is each for each in pictures)
    assert white_of(brightened(pictures[0] // 3, least)) == pytest.approx(least, abs=1)
    assert not brightened(0 * pictures[0], least).any()
    dark = [each // 3 for each in pictures]
    model = Recognizer(changed_demo(tmp_path / "model", least_white=255))
    found, expected = (
        model.recognize(write_frames(tmp_path / f"{gain}", [gain * each for each in dark]), fps=10)
        for gain in (1, 2)
    )
    assert found.text == SAMPLE_TEXT
    assert found.candidates[0].score == pytest.approx(expected.candidates[0].score, abs=0.01)
    assert found.candidates != demo.recognize(tmp_path / "1", fps=10).candidates


def test_export_scores_a_dark_dev_sentence_as_it_will_be_served(tmp_path):
    folder = ModelFolder(changed_demo(tmp_path / "model", least_white=255, cascade=None))
    video = write_video(tmp_path / "dark.mp4", [each // 4 for each in PICTURES])
    (tmp_path / "dev.csv").write_text(f"video,glosses\ndark.mp4,{SAMPLE_TEXT}\n")
    sessions, sentences = Sessions(folder, "cpu", None), read_manifest(tmp_path / "dev.csv")
    (seen,) = DevSet.encode(folder, sessions, sentences, "plain").seen
    served = Recognizer(tmp_path / "model").recognize(video, find_signer=False, cascade=False)
    assert seen.read(None).score == pytest.approx(served.candidates[0].score, abs=1e-4)
