"""The hands front end in training, and the splicer, on made-up landmarks."""

import random
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLES, tiny_recipe

from signgloss.corpus.info import Splicing
from signgloss.corpus.manifest import Sentence
from signgloss.model.features.hands import layout
from signgloss.model.features.hands.layout import BODY, BODY_FOUND, HANDS, LEFT, RIGHT, WIDTH
from signgloss.model.folder import LANGUAGE_MODEL
from signgloss.model.search.timing import fewest_frames
from signgloss.options import Excerpt
from signgloss.training.data import landmarks as front_end
from signgloss.training.data.alignment import cut
from signgloss.training.data.corpus import Corpus
from signgloss.training.data.examples import Sentences
from signgloss.training.data.splicing import Splicer
from signgloss.training.export import export
from signgloss.training.hand_encoder import HandEncoder
from signgloss.training.pseudo import frames_of, labels_of
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.run import Run
from signgloss.training.train import open_trainer, train
from signgloss.video import LandmarkSpec

RECIPE = load_recipe("hands")
LANDMARKS = front_end.Landmarks(LandmarkSpec(front_end="hands", fps=10))


def rows_of(seed, heights, hands=(RIGHT,)):
    """A signer with shoulders 0.3 wide, whose hands are this far below the nose at (0.5, 0.3)."""
    rng, rows = np.random.default_rng(seed), np.zeros((len(heights), WIDTH), np.float32)
    body = np.tile([0.5, 0.3, 1.0], (15, 1))
    body[list(layout.SHOULDERS), :2] = [0.65, 0.5], [0.35, 0.5]
    rows[:, BODY_FOUND], rows[:, BODY] = 1, body.ravel()
    for hand in hands:
        shape = rng.normal(0, 0.04, (21, 3))
        for row, height in zip(rows, heights, strict=True):
            if height is not None:
                points = shape - shape[9] + [0.4, 0.3 + 0.3 * height, 0]
                row[hand.score], row[hand.points] = (
                    1,
                    (points + rng.normal(0, 0.002, (21, 3))).ravel(),
                )
    return rows


def features_of(rows):
    torch.manual_seed(0)
    with torch.no_grad():
        return HandEncoder(RECIPE.model).eval()(LANDMARKS.plain(torch.from_numpy(rows)))


@given(
    st.integers(0, 99),
    st.sampled_from([(RIGHT,), (LEFT,), HANDS]),
    st.floats(0.3, 3),
    st.booleans(),
)
def test_features_are_the_same_mirrored_moved_and_at_any_size(seed, hands, scale, body):
    rows = rows_of(seed, [None, 1, 0.5, 0.2], hands)
    rows[:, BODY_FOUND] = body
    moved = rows.copy()
    for columns in (LEFT.points, RIGHT.points, BODY):
        moved[:, columns] = scale * rows[:, columns] + np.resize(
            [0.7, -0.1, 0], columns.stop - columns.start
        )
    expected = features_of(rows)
    assert not expected[0].any()
    assert not torch.allclose(expected[1], expected[3], atol=0.01)
    for same in (moved, front_end._mirrored(rows), front_end._centred(rows)):
        assert torch.allclose(features_of(same), expected, atol=2e-3)


def test_a_hand_that_rests_far_below_the_other_is_ignored():
    alone = rows_of(0, [0.0] * 3)
    for height, ignored in ((1.8, True), (0.1, False)):
        both = alone.copy()
        both[:, : RIGHT.score] = rows_of(1, [height] * 3, [LEFT])[:, : RIGHT.score]
        assert torch.allclose(features_of(both), features_of(alone), atol=0.01) == ignored


def test_training_skips_absent_hands_and_gets_the_same_features():
    encoder = HandEncoder(load_recipe("hands", ["model.dropout=0"]).model)
    inputs = LANDMARKS.plain(torch.from_numpy(rows_of(0, [None, 1, 0.5], HANDS)))
    assert torch.allclose(encoder.train()(inputs), encoder.eval()(inputs), atol=1e-5)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Three glosses by two signers. Frames 4 to 15 of each clip hold its sign."""
    folder, heights = tmp_path_factory.mktemp("clips"), [None, None, 1.6, 1, *[0.2] * 12, 1.2, None]
    rows = [Sentence(f"{g}{s}", folder / g, (g,), s, Excerpt(), g) for g in "ABC" for s in "xy"]
    corpus = Corpus.of(folder, "plain", {"train": rows, "dev": []}, Splicing(sentences=30, fps=10))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(front_end, "landmarks_of", lambda s, _: rows_of(ord(s.id[0]), heights))
        with open_trainer(corpus, folder / "run", RECIPE, device="cpu") as trainer:
            yield trainer.data


def test_a_clips_sign_is_where_its_hand_is_raised(clips):
    assert [clip.signing for clip in clips.signs] == [range(4, 16)] * 6


def test_sentences_are_new_each_time_and_have_rests_holds_and_doubled_signs(clips):
    splicer, by_video = Splicer(clips), {clip.video: clip for clip in clips.signs}
    sentences = [splicer.sentence(random.Random(seed)) for seed in range(300)]
    assert len({tuple(frames_of(pieces)) for pieces in sentences}) > 280
    assert {len(labels_of(pieces)) for pieces in sentences} == {1, 2, 3, 4, 5}
    pairs = [pair for pieces in sentences for pair in pairwise(labels_of(pieces))]
    assert 0.02 < np.mean([a == b for a, b in pairs]) < 0.12
    signs = [piece for pieces in sentences for piece in pieces if piece.labels]
    assert max(len(piece.frames) for piece in signs) > 60
    assert any(piece.video.startswith("scene") for pieces in sentences for piece in pieces)
    made_up = {clip.video for clip in clips.unknown_signs}
    real = [piece for piece in signs if piece.video not in made_up]
    assert 0.8 < len(real) / len(signs) < 1
    for pieces in sentences:
        assert len(frames_of(pieces)) >= fewest_frames(labels_of(pieces))
        shown = {piece.video for piece in pieces if piece.labels} - made_up
        assert len({by_video[video].signer for video in shown}) <= 1
    for piece in real:
        assert piece.labels == clips.labels(by_video[piece.video])
        assert set(piece.frames) <= set(range(4, 16))


@given(st.integers(0, 10**6))
def test_a_spliced_pair_has_frames_of_its_own_which_augment_to_finite_features(clips, seed):
    alignment = {c.video: cut(c, clips.labels(c), [(4, 16)]) for c in clips.signs}
    example = Sentences(clips, RECIPE.augment, RECIPE.cma, alignment).load(
        "spliced", random.Random(seed)
    )
    assert [place for video in example.videos for place in video] == [*range(len(example.inputs))]
    assert example.labels[0] != example.labels[1]
    inputs = LANDMARKS.augment([example.inputs], RECIPE.augment)
    assert HandEncoder(RECIPE.model)(inputs).isfinite().all()


def test_a_sign_is_parted_from_itself_by_a_movement_that_a_hold_lacks():
    held = torch.from_numpy(front_end._centred(rows_of(0, [0.2])))[0]
    for seed in range(20):
        between = LANDMARKS.transition(held, held, True, random.Random(seed))
        assert len(between) >= 2
        assert (between - held).abs().max() > 0.05


def test_pictures_are_spliced_too_and_give_no_language_model(tmp_path):
    video = SAMPLES / "wave-clap-rise-drop.mp4"
    rows = f"video,start,end,glosses\n{video},0,1.4,WAVE\n{video},1.4,2.4,CLAP\n"
    for split in ("train", "dev"):
        (tmp_path / f"{split}.csv").write_text(rows)
    (tmp_path / "corpus.json").write_text('{"format": 2, "splicing": {"sentences": 9, "fps": 8}}')
    train(tmp_path, tmp_path / "run", tiny_recipe(), max_steps=2)
    assert Run(tmp_path / "run").read_info().footage.sentence_frames > 40
    card = export(tmp_path / "run", tmp_path / "model", compact=True)
    assert (card.format, card.input.fps, card.alpha) == (2, 8, 0)
    assert LANGUAGE_MODEL not in card.checksums
