"""Merging equal neighbours: in every search, and only where dev says so."""

from collections import defaultdict
from functools import partial
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FOOTAGE, SAMPLES, changed_demo, pictures_of, seen_by, spelling

from signgloss import Recognizer
from signgloss.evaluation.wer import Counts
from signgloss.model.live import LiveGlosses
from signgloss.model.recognition import Window, recognize
from signgloss.model.search.allowed import Prefix
from signgloss.model.search.beam import Merging, beam_search
from signgloss.model.search.prefix_beam import continuations
from signgloss.model.search.ranking import Stretch, search
from signgloss.options import Options
from signgloss.training.repeats import should_merge

DOUBLED = SAMPLES / "peek-circle-circle-drop.mp4"


@st.composite
def steps(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    return np.log(rng.dirichlet([0.6] * 3, draw(st.integers(1, 6)))).astype(np.float32)


def merged_by_brute_force(log_probs, after=0):
    found = defaultdict(float)
    for path in product(range(log_probs.shape[1]), repeat=len(log_probs)):
        labels = tuple(label for label, _ in groupby(filter(None, (after, *path))))[bool(after) :]
        found[labels] += np.exp(log_probs[np.arange(len(path)), path].sum(dtype=float))
    return dict(found)


@given(steps(), st.integers(0, 2))
def test_a_merged_sentence_has_the_probability_of_all_that_merge_into_it(log_probs, after):
    found = beam_search(log_probs, 1000, merging=Merging(after))
    expected = merged_by_brute_force(log_probs, after)
    assert {labels: np.exp(score) for labels, score in found} == pytest.approx(expected, rel=1e-4)


@given(steps())
def test_so_has_a_phrase(log_probs):
    root, expected = Prefix.root(["A B A", "B A"], "AB"), merged_by_brute_force(log_probs)
    for added, score in continuations(log_probs, [root], [0], 100, Merging()):
        assert np.exp(score) == pytest.approx(expected.get(added.labels, 0), rel=1e-4, abs=1e-12)


def test_a_merged_gloss_lasts_through_its_repeats_and_goes_on_over_a_cut():
    stretch = Stretch(spelling([3, 0, 1, 0, 0, 1, 0, 2]), before=(3,))
    best = search(stretch, Options(), None, merges_repeats=True)[0]
    assert [spike[:3] for spike in best.spikes] == [(1, 2, 6), (2, 7, 8)]


def test_a_stream_merges_repeats_that_last_longer_than_a_pause():
    steps = spelling([*[1, 0, 0, 0] * 5, 2, 0, 0, 0, 0, 0])
    numbers = np.arange(4 * len(steps), dtype=np.float32)[:, None]
    seen = seen_by(None, numbers)
    seen.log_probs = lambda frames: steps[frames.start // 4 : -(-frames.stop // 4)]
    how = partial(search, options=Options(), fusion=None, merges_repeats=True)
    live = LiveGlosses(FOOTAGE, how, merges_repeats=True)
    live.windows = lambda _: (
        Window(range(n), n == len(numbers)) for n in range(4, len(numbers) + 1, 4)
    )
    finals = [spike.label for each in recognize(seen, live) for spike, _ in each.final]
    assert finals == [1, 2]


def test_the_model_decides_for_recordings_streams_and_phrases(demo, tmp_path):
    merging = Recognizer(changed_demo(tmp_path / "merging", merges_repeats=True))
    frames = [(at / 10, picture) for at, picture in enumerate(pictures_of(DOUBLED))]
    for model, text in ((demo, "PEEK CIRCLE CIRCLE DROP"), (merging, "PEEK CIRCLE DROP")):
        assert model.recognize(DOUBLED).text == text
        assert " ".join(g.gloss for each in model.stream(frames) for g in each.final) == text
    assert merging.recognize(DOUBLED, phrases=["PEEK CIRCLE DROP"]).candidates[0].score > -0.5


@pytest.mark.parametrize(
    ("train", "dev", "gained", "merges"),
    [
        ("AAB", "AB", 1, True),
        ("AAB", "AB", 0, False),
        ("AAB", "A", 1, False),
        ("AAB", "ABB", 3, False),
        ("AB", "AB", 3, False),
        ("AB", "AB", 4, True),
    ],
)
def test_a_small_gain_counts_only_if_the_labels_explain_it(train, dev, gained, merges):
    assert should_merge(Counts(100, 9), Counts(100, 9 - gained), [train], [dev] * 9) == merges
