"""Stillness, and the glosses and stretches that are marked uncertain."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    FOOTAGE,
    SAMPLE,
    SAMPLE_TEXT,
    changed_demo,
    pictures_of,
    seen_by,
    spelling,
    write_video,
)

from signgloss import Recognizer
from signgloss.corpus.drawn.corpus import draw_sentence
from signgloss.corpus.drawn.signer import Signer
from signgloss.formats import render
from signgloss.model.features.stillness import read_briefly
from signgloss.model.judge import Judge
from signgloss.model.search.confidence import Doubt
from signgloss.model.search.timing import widen
from signgloss.training.export.confidence import fit_doubt
from signgloss.training.export.dev_set import DevSet

PICTURES = pictures_of(SAMPLE)
CARD = FOOTAGE.model_copy(
    update={"doubt": Doubt(unexplained=1.6), "gloss_frames": 12, "stillness": 0.1}
)


@pytest.fixture(scope="module")
def doubting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubt") / "doubting"
    return Recognizer(changed_demo(folder, doubt={"surprise": 0.2}, stillness=0.1))


def streamed(recognizer, pictures, **options):
    return list(recognizer.stream(((at / 10, each) for at, each in enumerate(pictures)), **options))


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 70)), min_size=1, max_size=6))
def test_the_sequence_model_sees_no_long_stillness_and_every_frame_that_moves(parts):
    rng, seen = np.random.default_rng(0), []
    features = np.concatenate(
        [rng.random((1 if still else n, 30)).repeat(n if still else 1, 0) for still, n in parts]
    )

    def sequence_model(shown):
        seen.append(shown)
        return spelling([1] * -(-len(shown) // 4))

    log_probs = read_briefly(sequence_model, CARD, features)
    assert log_probs.argmax(axis=1).tolist() == [1] * -(-len(features) // 4)
    assert len(np.unique(seen[0], axis=0)) == len(np.unique(features, axis=0))
    assert np.unique(seen[0], axis=0, return_counts=True)[1].max() <= 24 + 6


@pytest.mark.parametrize("at", [0, 8, 15, 20, 46])
def test_a_frozen_picture_adds_no_gloss(demo, tmp_path, at):
    pictures = [*PICTURES[:at], *[PICTURES[at]] * 200, *PICTURES[at:]]
    assert demo.recognize(write_video(tmp_path / "a.mp4", pictures)).text == SAMPLE_TEXT


def test_a_held_sign_that_the_vocabulary_bars_adds_no_gloss(demo, tmp_path):
    held = write_video(tmp_path / "a.mp4", [*PICTURES[:20], *[PICTURES[20]] * 50, *PICTURES[20:]])
    assert demo.recognize(held, vocabulary="WAVE RISE DROP").text == "WAVE RISE DROP"


def test_the_frozen_sample_claps_once(demo, data):
    assert demo.recognize(data / "faults/pause.mp4").text == SAMPLE_TEXT


def marks(paths, features):
    """Which glosses are doubted, when the first reading and the slower one spell these paths."""
    answers = iter(map(spelling, paths))
    seen = seen_by(lambda _: next(answers), np.float32(features), footage=CARD)
    spikes = seen.read(None).spikes
    doubted = Judge(CARD, seen.evidence).doubted(
        spikes, widen(spikes, seen.frames, 12), range(seen.frames)
    )
    return [spike in doubted for spike in spikes], seen


def test_a_gloss_is_doubted_beside_movement_with_no_gloss_but_not_beside_a_rest():
    moving = np.random.default_rng(0).normal(size=(48, 8))
    resting = np.concatenate([moving[:20], moving[[20] * 16], moving[36:]])
    paths = [0, 1, 0, 0, 2, 0, 0, 0, 0, 0, 3, 0], [0, 1, 0, 0, 0, 2, *[0] * 7, 3, 0, 0]
    assert marks(paths, moving)[0] == [False, True, True]
    assert marks(paths, resting)[0] == [False, False, False]


def test_a_gloss_is_doubted_where_a_slower_reading_differs():
    moving, own = np.random.default_rng(0).normal(size=(36, 8)), [0, 1, 0, 0, 2, 0, 0, 3, 0]
    for last, expected in ((3, [False] * 3), (1, [False, False, True])):
        slower = [0, 1, 0, 0, 0, 2, 0, 0, 0, last, 0, 0]
        assert marks([own, slower], moving)[0] == expected


def test_export_sets_each_limit_just_past_devs_right_answers():
    def right(gap):
        own = [0, 1, *[0] * gap, 2, 0]
        slower = np.zeros(-(-int(1.3 * 4 * len(own)) // 4), int)
        slower[[1, round(1.3 * (gap + 2))]] = 1, 2
        seen = marks([own, slower], np.random.default_rng(0).normal(size=(4 * len(own), 8)))[1]
        seen.sentence = type("Labelled", (), {"glosses": ("A", "B")})
        return seen

    assert fit_doubt(DevSet([right(4)] * 34, "ABC", "plain"), None).unexplained == pytest.approx(
        20 / 12, abs=0.01
    )
    assert fit_doubt(DevSet([right(4)] * 33, "ABC", "plain"), None) == Doubt()


@pytest.fixture(scope="module")
def with_unread_signing(tmp_path_factory):
    """The sample, then three signs that the vocabulary will leave out, between rests."""
    folder, parts = tmp_path_factory.mktemp("unread"), []
    for glosses in ([], ["SNIP", "PEEK", "CROSS"]):
        draw_sentence(folder / "drawn.mp4", glosses, Signer(random.Random(1)), random.Random(2))
        parts.append(pictures_of(folder / "drawn.mp4"))
    rest = [parts[0][0]] * 80
    return [*PICTURES, *rest, *parts[1], *rest], len(parts[1]) / 10


def test_signing_with_no_gloss_is_a_segment_of_its_own_in_every_format(
    doubting, with_unread_signing, tmp_path
):
    pictures, seconds = with_unread_signing
    result = doubting.recognize(write_video(tmp_path / "a.mp4", pictures), vocabulary=SAMPLE_TEXT)
    read, unread = result.segments
    assert (read.text, unread.text, unread.uncertain, result.uncertain) == (
        SAMPLE_TEXT,
        "",
        True,
        True,
    )
    assert unread.start <= 13.7 < 12.7 + seconds - 1 <= unread.end
    assert render(result, "srt", SAMPLE, tmp_path).endswith("\n[uncertain]\n\n")
    assert f";; {unread.start:.3f} to {unread.end:.3f}: uncertain" in render(
        result, "ctm", SAMPLE, tmp_path
    )
    assert "0%, uncertain" in render(result, "eaf", SAMPLE, tmp_path)


@pytest.mark.parametrize("options", [{}, {"vocabulary": "WAVE CLAP RISE"}, {"crop": "0,0,60,60"}])
def test_every_mark_comes_from_a_gloss_or_a_stretch(doubting, options):
    result = doubting.recognize(SAMPLE, **options)
    assert (
        result.uncertain == any(segment.uncertain for segment in result.segments) == bool(options)
    )
    for segment in result.segments:
        glosses = segment.candidates[0].glosses
        assert segment.uncertain == (not glosses or any(gloss.uncertain for gloss in glosses))
    assert result.candidates[0].glosses == [
        g for s in result.segments for g in s.candidates[0].glosses
    ]


def test_a_stream_ends_uncertain_if_any_of_its_glosses_was(doubting):
    noise = list(
        np.random.default_rng(0)
        .integers(0, 256, (8, 12, 12, 3), np.uint8)
        .repeat(16, 1)
        .repeat(16, 2)
    )
    spoilt = [picture // 2 + noise[at % 8] // 2 for at, picture in enumerate(PICTURES)]
    updates = streamed(doubting, spoilt + PICTURES * 4)
    finals = [gloss for update in updates for gloss in update.final]
    assert not any(gloss.uncertain for gloss in finals[-8:])
    assert (updates[-2].uncertain, updates[-1].uncertain) == (False, True)
    assert not streamed(doubting, PICTURES * 2)[-1].uncertain


def test_a_phrase_that_becomes_final_late_is_not_doubted(doubting):
    phrases = [SAMPLE_TEXT, f"{SAMPLE_TEXT} WAVE"]
    updates = streamed(doubting, PICTURES + PICTURES[-1:] * 125, phrases=phrases)
    finals = [(gloss.gloss, gloss.uncertain) for update in updates for gloss in update.final]
    assert finals == [(gloss, False) for gloss in SAMPLE_TEXT.split()]


def test_signing_outside_the_region_after_a_sentence_is_reported(demo, tmp_path):
    rest, wide = PICTURES[-1], lambda *parts: np.concatenate(parts, axis=1)
    pictures = [wide(rest, each, rest) for each in PICTURES + [rest] * 150]
    pictures += [wide(each, rest, rest) for each in PICTURES]
    result = demo.recognize(write_video(tmp_path / "a.mp4", pictures), find_signer=False)
    assert (result.text, result.movement_outside) == (SAMPLE_TEXT, True)
    assert result.segments[-1].movement_outside


def test_camera_noise_at_the_end_of_a_broadcast_file_is_not_signing(demo, tmp_path):
    pictures = np.array(PICTURES + PICTURES[-1:] * 25)
    noisy = (pictures + np.random.default_rng(0).normal(0, 4, pictures.shape)).clip(0, 255)
    result = demo.recognize(write_video(tmp_path / "a.ts", np.uint8(noisy)))
    assert (result.text, result.uncertain) == (SAMPLE_TEXT, False)


def test_black_gaps_between_sentences_are_not_unfamiliar(demo, tmp_path):
    pictures = [*PICTURES, *[0 * PICTURES[0]] * 40] * 3
    result = demo.recognize(write_video(tmp_path / "a.mp4", pictures))
    assert [(s.text, s.uncertain) for s in result.segments] == [(SAMPLE_TEXT, False)] * 3


@pytest.mark.parametrize(("name", "doubted"), [("a.ts", True), ("a.mp4", False), ("a.mkv", False)])
def test_a_file_that_may_have_been_cut_in_mid_sign_is_uncertain_there(
    demo, tmp_path, name, doubted
):
    result = demo.recognize(write_video(tmp_path / name, PICTURES[:32]))
    assert [gloss.uncertain for gloss in result.candidates[0].glosses] == [False, False, doubted]
    assert not demo.recognize(write_video(tmp_path / name, PICTURES + PICTURES[-1:] * 8)).uncertain
    assert not demo.recognize(tmp_path / name, end=3.2).uncertain
