"""The search among phrases or a vocabulary, on made-up probabilities."""

import math
from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FOOTAGE

from signgloss.model.live_phrases import LivePhrases
from signgloss.model.recognition import Window
from signgloss.model.recording import Recording
from signgloss.model.search.allowed import Prefix
from signgloss.model.search.phrases import PhraseRanking
from signgloss.model.search.ranking import Stretch, search
from signgloss.options import Options

GLOSSES = "ABC"
PAUSE = "-" * 10


def spelt(labels):
    return "".join(GLOSSES[label - 1] for label in labels)


def steps_of(signs):
    """A step for each character, where - is a blank."""
    path = [f"-{GLOSSES}".index(sign) for sign in signs]
    return np.log(np.eye(4, dtype=np.float32)[path] * 0.9996 + 0.0001)


def ranking_of(words, **options):
    return PhraseRanking(Prefix.root(map(" ".join, words), GLOSSES), Options(**options))


def every_reading(log_probs):
    found = defaultdict(float)
    for path in product(range(log_probs.shape[1]), repeat=len(log_probs)):
        text = spelt(label for label, _ in groupby(path) if label)
        found[text] += math.exp(log_probs[range(len(path)), path].sum(dtype=float))
    return {text: math.log(probability) for text, probability in found.items()}


def random_steps(rng, steps):
    return np.log(rng.dirichlet([0.5] * 4, steps) + 1e-6).astype(np.float32)


def is_allowed(texts, pauses, words):
    """Whether cutting at some of the pauses leaves only words and silence."""
    for cuts in product(*(["", " "] if pause else [""] for pause in pauses)):
        if set("".join(map(str.__add__, texts, cuts, strict=True)).split()) <= words:
            return True
    return False


@given(
    st.sets(st.text(GLOSSES, min_size=1, max_size=5), min_size=1, max_size=8),
    st.sampled_from([[1], [5], [3, 3], [1, 4], [2, 2, 2], [2, 1, 1, 2]]),
    st.integers(1, 8),
    st.integers(0, 10**6),
)
def test_the_search_among_phrases_equals_brute_force(words, lengths, top_k, seed):
    rng = np.random.default_rng(seed)
    pauses = [*(rng.random(len(lengths) - 1) < 0.6), True]
    starts = np.cumsum([0, *lengths[:-1]]).tolist()
    stretches = list(
        map(Stretch, [random_steps(rng, n) for n in lengths], starts, pauses, strict=True)
    )
    expected = {}
    for parts in product(*(every_reading(each.log_probs).items() for each in stretches)):
        texts, scores = zip(*parts, strict=True)
        if is_allowed(texts, pauses, words):
            expected["".join(texts)] = max(sum(scores), expected.get("".join(texts), -math.inf))
    expected = dict(sorted(expected.items(), key=lambda each: -each[1])[:top_k])

    ranking = ranking_of(words, top_k=top_k)
    for stretch in stretches:
        ranking.extend(stretch)
    assert [spelt(each.labels) for each in ranking.best] == list(expected)
    assert [each.score for each in ranking.best] == pytest.approx([*expected.values()], abs=1e-4)
    assert sum((readings[0].spikes for readings in ranking.segments), ()) == ranking.best[0].spikes
    assert {spelt(each.labels) for readings in ranking.segments for each in readings} <= {
        "",
        *words,
    }


@given(st.sets(st.integers(1, 3), min_size=1), st.integers(1, 5), st.integers(0, 10**6))
def test_the_search_within_a_vocabulary_equals_brute_force(allowed, steps, seed):
    log_probs = random_steps(np.random.default_rng(seed), steps)
    readings = search(Stretch(log_probs), Options(top_k=200), None, allowed)
    expected = {t: s for t, s in every_reading(log_probs).items() if set(t) <= set(spelt(allowed))}
    assert {spelt(each.labels): each.score for each in readings} == pytest.approx(
        expected, abs=1e-4
    )


def recorded(signs, words):
    recording, steps = Recording(FOOTAGE, ranking_of(words)), steps_of(signs)
    for stretch in recording.stretches(steps, Window(range(4 * len(steps)), last=True)):
        recording.extend(stretch)
    return recording.ranking


def streamed(signs, words):
    """Each update's step, final glosses and partial ones."""
    live, steps = LivePhrases(FOOTAGE, ranking_of(words, top_k=1)), steps_of(signs)
    for end in range(1, len(steps) + 1):
        live.window = window = Window(range(4 * end), last=end == len(steps))
        for stretch in live.stretches(steps[:end], window):
            live.extend(stretch)
        yield end, *(spelt(spike.label for spike, _ in told) for told in (live.final, live.partial))


@pytest.mark.parametrize(
    ("signs", "words", "expected"),
    [
        (f"A{PAUSE}B{PAUSE}C", ["ABC", "A", "B", "C"], ["ABC"]),
        (f"A-B{PAUSE}C-A{PAUSE * 20}A-B{PAUSE}", ["AB", "CA", "ABB"], ["AB", "CA", "AB"]),
        (f"A{PAUSE}B-C{PAUSE}A{PAUSE}A", ["A", "AB", "BC"], ["A", "BC", "A", "A"]),
        (f"A-B{PAUSE}C{PAUSE}A-B", ["AB"], ["AB", "AB"]),
        ("A-B-C-C-" * 15, ["ABCC" * 15, "ABCC"], ["ABCC" * 15]),
        ("A-B-A", ["AB", "C"], ["AB"]),
        ("-" * 200, ["A"], []),
    ],
    ids=["slow", "several", "prefixes", "a stray sign", "long", "no pause", "idle"],
)
def test_a_phrase_spans_stretches_and_a_video_holds_several(signs, words, expected):
    segments = recorded(signs, words).segments
    assert [spelt(readings[0].labels) for readings in segments] == expected
    assert all(signs[s.start] == spelt([s.label]) for each in segments for s in each[0].spikes)
    assert "".join(final for _, final, _ in streamed(signs, words)) == "".join(expected)


def test_a_known_sentence_is_timed_though_the_model_misses_much_of_it():
    rng = np.random.default_rng(0)
    sentence = "".join(rng.choice([*GLOSSES], 200))
    signs = "".join(f"{sign if rng.random() < 0.7 else '-'}---" for sign in sentence)
    assert spelt(recorded(signs, [sentence]).best[0].labels) == sentence


def test_the_best_of_thousands_of_phrases_are_found():
    rng = np.random.default_rng(0)
    words = sorted({"".join(rng.choice([*GLOSSES], rng.integers(6, 11))) for _ in range(5000)})
    for word in words[::700]:
        assert spelt(recorded("-".join(word), words).best[0].labels) == word


def test_what_fits_no_phrase_keeps_its_low_probability():
    best = recorded("A-B-C-A", ["AB"]).best[0]
    assert spelt(best.labels) == "AB"
    assert (
        math.prod(spike.confidence for spike in best.spikes) <= math.exp(best.score) * 1.001 < 0.01
    )


def test_a_live_phrase_is_a_guess_at_once_and_final_after_a_pause():
    signs = "A-B" + "-" * 60
    for words, latest in ([["AB"], 16], [["AB", "ABC"], 32]):
        updates = list(streamed(signs, words))
        assert [partial for _, _, partial in updates[:3]] == ["A", "A", "AB"]
        ((step, final),) = [(step, final) for step, final, _ in updates if final]
        assert final == "AB"
        assert latest - 8 < step <= latest


@given(
    st.sets(st.text(GLOSSES, min_size=1, max_size=3), min_size=1, max_size=5),
    st.lists(st.sampled_from(["A-", "B-", "C", PAUSE, PAUSE * 3]), min_size=1, max_size=9),
)
def test_what_a_stream_makes_final_is_whole_phrases(words, signs):
    for _, final, _ in streamed("".join(signs), words):
        assert is_allowed(final, [True] * len(final), words)
