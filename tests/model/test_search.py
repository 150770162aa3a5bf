import json
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import log10_sentence, spelling

from signgloss.model.search.beam import beam_search
from signgloss.model.search.language_model import Fusion, LanguageModel
from signgloss.model.search.ranking import Stretch, search
from signgloss.model.search.timing import Spike, fewest_frames, force_align, steps_in, widen
from signgloss.options import Options
from signgloss.training.export.language_model import estimate_arpa

NAMES = "ABCDEFGH"
GRAMMAR = LanguageModel(estimate_arpa(["ABC", "ABD", "BBA", "ABCE", "", "GAB"]))


def random_log_probs(steps, classes, seed):
    probs = np.random.default_rng(seed).dirichlet([0.6] * classes, steps)
    return np.log(probs).astype(np.float32)


def every_path(log_probs):
    """Each label sequence, with the score of each path that collapses to it."""
    found = defaultdict(dict)
    for path in product(range(log_probs.shape[1]), repeat=len(log_probs)):
        labels = tuple(label for label, _ in groupby(path) if label)
        found[labels][path] = log_probs[np.arange(len(path)), path].sum(dtype=float)
    return found


def fused(labels, fusion):
    """What fusion should add to a sentence's score, from the language model alone."""
    log10 = log10_sentence(GRAMMAR, [NAMES[label - 1] for label in labels])
    return fusion.alpha * np.log(10) * log10 + fusion.beta * len(labels)


def unpruned_beam_search(log_probs, beam_width, fusion=None):
    beam = {(): (1.0, 0.0)}
    for probs in np.exp(log_probs.astype(float)):
        grown = defaultdict(lambda: [0.0, 0.0])
        for prefix, (blank, label) in beam.items():
            grown[prefix][0] += (blank + label) * probs[0]
            for new in range(1, len(probs)):
                repeated = prefix[-1:] == (new,)
                grown[prefix][1] += label * probs[new] * repeated
                weight = probs[new] * np.exp(fusion.of_gloss(prefix, new) if fusion else 0)
                grown[(*prefix, new)][1] += (blank + label * (not repeated)) * weight
        beam = dict(sorted(grown.items(), key=lambda item: -sum(item[1]))[:beam_width])
    return {prefix: np.log(sum(ends)) for prefix, ends in beam.items() if sum(ends)}


small = st.builds(random_log_probs, st.integers(1, 5), st.integers(2, 4), st.integers(0, 10**6))
medium = st.builds(random_log_probs, st.integers(1, 20), st.integers(2, 9), st.integers(0, 10**6))


fusions = st.builds(Fusion, st.just(GRAMMAR), st.just(NAMES), st.floats(0, 2), st.floats(-2, 3))


@given(small, st.none() | fusions)
def test_a_wide_beam_equals_brute_force(log_probs, fusion):
    exact = {
        labels: np.logaddexp.reduce([*paths.values()]) + (fused(labels, fusion) if fusion else 0)
        for labels, paths in every_path(log_probs).items()
    }
    found = beam_search(log_probs, beam_width=1000, fusion=fusion)
    assert dict(found) == pytest.approx(exact, abs=1e-5)
    assert [score for _, score in found] == pytest.approx(sorted(exact.values())[::-1], abs=1e-5)


@given(medium, st.integers(1, 12), st.none() | fusions)
def test_skipping_hopeless_extensions_changes_nothing(log_probs, width, fusion):
    fusion = fusion and replace(fusion, ends=False)
    expected = unpruned_beam_search(log_probs, width, fusion)
    found = beam_search(log_probs, width, fusion=fusion)
    assert dict(found) == pytest.approx(expected, abs=1e-5)


@given(small, fusions)
def test_fused_scores_are_ranked_as_probabilities(log_probs, fusion):
    assume(log_probs.argmax(axis=1).any())
    readings = search(Stretch(log_probs), Options(top_k=200), fusion)
    labels, scores = zip(*beam_search(log_probs, 200, fusion=fusion), strict=True)
    expected = dict(zip(labels, scores - np.logaddexp.reduce(scores), strict=True))
    assert {r.labels: r.score for r in readings} == pytest.approx(expected, abs=1e-4)


def read_with(fusion, steps):
    readings = search(Stretch(np.log(np.float32(steps))), Options(top_k=200), fusion)
    return {reading.labels: np.exp(reading.score) for reading in readings}


def test_the_language_model_chooses_a_gloss_that_is_likeliest_at_no_single_step():
    faint = [[0.55, 0.2, 0.24, 0.01]] * 3
    grammar = Fusion(LanguageModel(estimate_arpa([NAMES[:1]] * 50)), NAMES, 1, 0)
    plain, fused = read_with(None, faint), read_with(grammar, faint)
    assert (next(iter(plain)), next(iter(fused))) == ((2,), (1,))
    assert fused[()] == pytest.approx(plain[()]) == pytest.approx(0.55**3)
    assert sum(fused.values()) == pytest.approx(1)


@given(fusions)
def test_no_language_model_makes_silence_say_something(fusion):
    assert next(iter(read_with(fusion, [[0.94, 0.02, 0.02, 0.02]] * 4))) == ()


def test_the_language_model_carries_on_across_a_seam():
    torn, fusion = np.log(np.float32([[0.01, 0.53, 0.45, 0.01]])), Fusion(GRAMMAR, NAMES, 1, 2)
    assert search(Stretch(torn, 1, ends_sentence=False), Options(), fusion)[0].labels == (1,)
    going_on = Stretch(torn, 1, ends_sentence=False, before=(1,))
    assert search(going_on, Options(), fusion)[0].labels == (2,)


def test_gives_ctcdecodes_top_five(data):
    expected = json.loads((data / "decoder/ctcdecode_top5.json").read_text())
    cases = np.load(data / "decoder/log_probs.npz")
    assert expected
    for name, top in expected.items():
        found = beam_search(cases[name].astype(np.float32), beam_width=10, cutoff_top_n=40)[:5]
        assert [list(labels) for labels, _ in found] == [entry["labels"] for entry in top]
        assert [score for _, score in found] == pytest.approx([e["score"] for e in top], abs=2e-3)


def test_true_repeats_survive():
    assert beam_search(spelling([1, 1, 0, 1, 2, 2]))[0].labels == (1, 1, 2)


def test_a_long_unsure_input_does_not_underflow():
    assert -4000 < beam_search(random_log_probs(1500, 9, 0))[0].score < -745


@given(small)
def test_alignment_is_the_best_path_of_each_candidate(log_probs):
    for labels, scores in every_path(log_probs).items():
        path = [0] * len(log_probs)
        for spike in force_align(log_probs, labels):
            path[spike.start : spike.end] = [spike.label] * (spike.end - spike.start)
            peak = log_probs[spike.start : spike.end, spike.label].max()
            assert spike.confidence == pytest.approx(np.exp(peak))
        assert scores[tuple(path)] == pytest.approx(max(scores.values()))


@given(st.lists(st.integers(1, 3), min_size=2, max_size=6))
def test_fewest_frames_is_the_least_that_aligns(labels):
    frames = fewest_frames(labels)
    assert len(force_align(random_log_probs(steps_in(frames), 4, 0), labels)) == len(labels)
    with pytest.raises(ValueError, match="cannot be aligned"):
        force_align(random_log_probs(steps_in(frames - 1), 4, 0), labels)


def test_neighbours_share_a_gap_but_not_a_pause():
    spikes = [Spike(1, 1, 2, 1.0), Spike(2, 4, 5, 1.0), Spike(3, 30, 31, 1.0)]
    assert widen(spikes, frames=126, gloss_frames=12) == [(0, 12), (12, 26), (114, 126)]
