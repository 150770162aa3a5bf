"""Confidences, and the `uncertain` mark."""

import json
import math
import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import MODELS, SAMPLE, SAMPLE_TEXT, pictures_of, run, seen_as, spelling, write_video

from signgloss import Client, OptionError, Recognizer
from signgloss.model.search.confidence import Calibration, Curve, is_doubtful, sentence_confidences
from signgloss.training.export.confidence import Outcome, calibrate, fit_curve, outcomes
from signgloss.training.export.dev_set import DevSet

curves = st.builds(
    Curve, slope=st.floats(0.05, 20), offset=st.floats(-9, 9), ceiling=st.floats(0.1, 1)
)


def test_an_overconfident_network_is_brought_down_to_how_often_it_is_right():
    rng, truth = random.Random(0), Curve(slope=0.5, offset=-1, ceiling=0.95)
    claims = [1 / (1 + math.exp(-rng.uniform(-2, 9))) for _ in range(4000)]
    curve = fit_curve([Outcome(claim, rng.random() < truth(claim), "") for claim in claims])
    for claim in (0.3, 0.9, 0.99, 1):
        assert curve(claim) == pytest.approx(truth(claim), abs=0.03)


@pytest.mark.parametrize(("right", "count"), [(True, 0), (True, 8), (False, 8)])
def test_a_small_dev_split_never_claims_certainty(right, count):
    found = [Outcome(0.999, right, "")] * count
    calibration = calibrate(found, found)
    assert calibration.gloss(0.999) == pytest.approx((right * count + 1) / (count + 2), abs=0.02)
    assert is_doubtful(math.log(0.999), calibration, 1) == (not right or not count)


def test_one_lucky_answer_does_not_vouch_for_a_useless_model():
    found = [Outcome(0.1, at == 0, "") for at in range(48)]
    assert is_doubtful(math.log(0.2), calibrate(found, found), 1)


def test_a_weak_model_doubts_few_of_its_right_answers():
    rng = random.Random(0)
    found = [Outcome(p := rng.random() ** 4, rng.random() < p, "") for _ in range(2000)]
    calibration = calibrate(found, found)

    def doubted(right):
        scores = [math.log(each.probability) for each in found if each.right == right]
        return np.mean([is_doubtful(score, calibration, 1) for score in scores])

    assert doubted(right=True) == pytest.approx(0.05, abs=0.01)
    assert doubted(right=False) > 0.5


@given(curves, st.lists(st.floats(-900, 0), min_size=1, max_size=30), st.floats(1, 500))
def test_candidates_confidences_fall_and_sum_to_one_at_most(curve, scores, sentences):
    calibration = Calibration(gloss=curve, sentence=curve, least_confidence=0.5)
    confidences = sentence_confidences(sorted(scores, reverse=True), calibration, sentences)
    assert confidences == sorted(confidences, reverse=True)
    assert confidences[-1] >= 0
    assert sum(confidences) <= 1 + 1e-9


def test_glosses_are_judged_as_the_protocol_scores_them():
    vocabulary = ["__ON__", "loc-NORD", "REGEN"]
    seen = seen_as(["NORD", "SONNE"], spelling([1, 2, 0, 2, 3]))
    glosses, (sentence,) = outcomes(DevSet([seen], vocabulary, "phoenix2014t"), None)
    assert [each.right for each in [*glosses, sentence]] == [True, False, False]


def test_a_gloss_that_only_an_unlikely_candidate_has_is_unlikely(demo):
    best, *others = demo.recognize(SAMPLE).candidates
    assert min(gloss.confidence for gloss in best.glosses) > 0.9
    wrong = [g for c in others for g in c.glosses if g.gloss not in SAMPLE_TEXT.split()]
    assert wrong
    assert max(gloss.confidence for gloss in wrong) < 0.1


def test_unfamiliar_video_is_uncertain_in_every_interface(url):
    result = Recognizer("isl-emergency").recognize(SAMPLE)
    assert (result.uncertain, result.unfamiliar) == (True, True)
    assert Client(url, "isl-emergency").recognize(SAMPLE) == result
    assert "(uncertain: unlike the training video)\n" in run("recognize", SAMPLE).stdout


def test_mirroring_and_a_black_lead_in_are_not_unfamiliar(demo, tmp_path):
    pictures = pictures_of(SAMPLE)
    for changed in ([p[:, ::-1] for p in pictures], [0 * pictures[0]] * 40 + pictures):
        result = demo.recognize(write_video(tmp_path / "a.mp4", changed))
        assert (result.text, result.unfamiliar) == (SAMPLE_TEXT, False)


def test_a_model_with_no_language_model_or_calibration_still_answers(tmp_path):
    copy = shutil.copytree(MODELS / "demo", tmp_path / "plain")
    card = json.loads((copy / "model.json").read_text())
    for name in ("novelty.onnx", "language-model.arpa"):
        (copy / name).unlink()
        del card["checksums"][name]
    for field in ("protocol", "alpha", "beta", "calibration", "most_novelty"):
        del card[field]
    (copy / "model.json").write_text(json.dumps(card))
    result = Recognizer(copy).recognize(SAMPLE)
    best = result.candidates[0]
    assert (best.text, result.uncertain) == (SAMPLE_TEXT, False)
    assert best.confidence == pytest.approx(math.exp(best.score), abs=2e-4)
    with pytest.raises(OptionError, match="no language model"):
        Recognizer(copy).recognize(SAMPLE, alpha=0.5)
