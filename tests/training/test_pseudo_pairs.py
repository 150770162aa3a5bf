import random
from itertools import groupby

import jiwer
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import tiny_recipe

from signgloss.model.search.timing import fewest_frames
from signgloss.training.data.alignment import cut
from signgloss.training.data.dataset import Clip
from signgloss.training.data.examples import gather, retime, thin_out
from signgloss.training.pseudo import Donors, Piece, frames_of, labels_of, pseudo_pair

# A sign is its label, its frames, and the pause before it.
signs = st.tuples(st.integers(1, 4), st.integers(1, 12), st.sampled_from([0, 0, 5]))
corpora = st.lists(st.lists(signs, min_size=1, max_size=5), min_size=3, max_size=5)


def build(sentences):
    """Aligned videos, and what each frame truly shows: (label, which take of it), or a pause."""
    videos, shows = [], {}
    for number, sentence in enumerate(sentences):
        name, spans, reached = f"v{number}", [], 0
        for take, (label, frames, pause) in enumerate(sentence):
            spans.append((reached + pause, reached := reached + pause + frames))
            shows |= {(name, frame): (label, name, take) for frame in range(*spans[-1])}
        videos.append(cut(Clip(name, reached), tuple(sign[0] for sign in sentence), spans))
    return videos, shows


def watch(frames, shows):
    """The glosses that someone watching these frames would write down."""
    glosses = []
    for sign, run in groupby(frames, key=shows.get):
        numbers = [number for _, number in run]
        replays = sum(a >= b for a, b in zip(numbers, numbers[1:], strict=False))  # noqa: RUF007
        glosses += [sign[0]] * (1 + replays) if sign else []
    return tuple(glosses)


@given(corpora, st.integers(1, 4), st.integers(0, 10**6))
def test_label_and_video_receive_the_same_edits(sentences, max_edits, seed):
    (real, *others), shows = build(sentences)
    rng = random.Random(seed)
    donors = Donors(piece for video in (real, *others) for piece in video)
    pseudo = pseudo_pair(real, lambda: donors.draw(rng), max_edits, rng)

    label = labels_of(pseudo)
    assert watch(frames_of(pseudo), shows) == label
    assert all(piece in real or piece.video != "v0" for piece in pseudo)
    if pseudo != real:
        said, edited = (" ".join(map(str, labels)) for labels in (labels_of(real), label))
        edits = jiwer.process_words(said, edited)
        assert 1 <= edits.substitutions + edits.deletions + edits.insertions <= max_edits
        assert label
        assert len(frames_of(pseudo)) >= fewest_frames(label)


def test_every_kind_of_edit_and_no_other_is_drawn():
    real, donor = (
        [Piece("a", range(9), (1,)), Piece("a", range(9, 18), (2,))],
        Piece("b", range(9), (3,)),
    )
    rng = random.Random(0)
    drawn = {labels_of(pseudo_pair(real, lambda: donor, 1, rng)) for _ in range(200)}
    assert drawn == {(3, 2), (1, 3), (1,), (2,), (3, 1, 2), (1, 3, 2), (1, 2, 3)}


def test_a_sentence_with_no_possible_pair_is_its_own():
    real = [Piece("a", range(1), (1,))]
    assert pseudo_pair(real, lambda: real[0], 3, random.Random(0)) == real


@given(corpora, st.sampled_from([0, 0.2, 0.9]), st.sampled_from([0, 0.5]), st.integers(0, 10**6))
def test_dropping_frames_loses_no_gloss_and_leaves_enough_steps(sentences, drop, stretch, seed):
    (video, *_), _ = build(sentences)
    how = tiny_recipe(f"augment.drop={drop}", f"augment.stretch={stretch}").augment
    shown = retime(video, how, random.Random(seed))
    assert labels_of(shown) == labels_of(video)
    assert all(piece.frames for piece in shown)
    assert frames_of(shown) == sorted(frames_of(shown))
    assert len(frames_of(shown)) >= fewest_frames(labels_of(video))


def test_the_papers_augmentation_drops_a_fifth():
    how = tiny_recipe("augment.drop=0.2", "augment.stretch=0").augment
    (piece,) = retime([Piece("a", range(100), (1,))], how, random.Random(0))
    assert len(set(piece.frames)) == len(piece.frames) == 80


@given(st.integers(1, 30), st.integers(2, 8), st.integers(0, 99))
def test_thinning_keeps_the_length_and_shows_one_frame_in_a_stride(length, stride, seed):
    (piece,) = thin_out([Piece("a", range(length), (1,))], stride, random.Random(seed))
    assert all(abs(shown - at) <= stride / 2 for at, shown in enumerate(piece.frames))
    assert len(piece.frames) == length
    assert len(set(piece.frames)) <= 1 + -(-length // stride)


def test_common_frames_are_read_once():
    real = [Piece("a", [0, 2], (1,)), Piece("a", [3, 5], (2,))]
    pseudo = [Piece("b", [7], (3,)), real[1]]
    example = gather([real, pseudo], [], lambda video, frames: torch.tensor(frames))
    assert len(example.inputs) == 5
    assert [example.inputs[video].tolist() for video in example.videos] == [[0, 2, 3, 5], [7, 3, 5]]
