"""The figures that the score command gives."""

import json
import os
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run

from signgloss import CorpusError, OptionError
from signgloss.corpus.info import CorpusInfo
from signgloss.evaluation.captions import caption_scores
from signgloss.evaluation.importance import keyword_errors, weighted_wer
from signgloss.evaluation.wer import align_glosses, tally

MANIFEST = "id,video,signer,glosses\nx,x.mp4,s1,A B C\ny,y.mp4,s2,D E\nz,z.mp4,s2,F\n"
CTM = "x 1 0 1 loc-A\nx 1 1 1 B\ny 1 0 1 D\ny 1 1 1 E\n"


@pytest.fixture
def score(tmp_path):
    def score(*arguments, files=(), **options):
        for name, text in {"m.csv": MANIFEST, "h.ctm": CTM, **dict(files)}.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return run("score", "m.csv", *arguments, cwd=tmp_path, **options)

    return score


def test_the_protocol_comes_from_the_corpus_and_a_missing_sentence_is_empty(score, tmp_path):
    done = score("h.ctm")
    assert done.stdout.startswith("WER 50.0% (6 words: 1 substituted, 2 deleted, 0 inserted)")
    assert "Protocol       plain\n" in done.stdout
    assert done.stderr == "warning: h.ctm: 1 of 3 are missing and scored as empty: z\n"
    CorpusInfo(protocol="phoenix2014").write(tmp_path)
    figures = json.loads(score("h.ctm", "--json").stdout)
    expected = {"protocol": "phoenix2014", "substitutions": 1, "deletions": 1, "missing": 1}
    assert figures.items() >= expected.items()
    assert json.loads(score("h.ctm", "--json", "--protocol", "plain").stdout)["wer"] == 50


def test_every_figure_of_a_small_set(score):
    ranked = {"x": ["A X C Y", "A B C Y", "A B C"], "y": ["D E", "D"], "z": [""]}
    lines = [
        {"video": f"{id}.mp4", "uncertain": id == "z", "candidates": [{"text": t} for t in texts]}
        for id, texts in ranked.items()
    ]
    files = {"h.jsonl": "\n".join(map(json.dumps, lines)), "k": "b\nD\nY\nTYPO", "w": "B 4\nF .5"}
    options = ["h.jsonl", "--keywords", "k", "--weights", "w", "--compare", "h.ctm"]
    done = score(*options, "--json", files=files)
    figures = json.loads(done.stdout)
    assert (figures["wer"], figures["word_accuracy"], figures["uncertain"]) == (50, 66.67, 1)
    assert figures["wer_interval"] == [0, 100]
    assert figures["top_k_wer"] == {"1": 50, "2": 33.33, "3": 16.67}
    assert {name: own["wer"] for name, own in figures["signers"].items()} == {
        "s1": 66.67,
        "s2": 33.33,
    }
    assert figures["keywords"] == {"words": 2, "missed": 1, "false": 1, "error_rate": 100}
    assert figures["weighted_wer"] == round(100 * (4 + 1 + 0.5) / 8.5, 2)
    assert figures["comparison"].items() >= {"wer": 50, "difference": 0, "p_value": 1}.items()
    assert "k lists glosses that neither side holds: TYPO" in done.stderr
    text = score(*options, files=files).stdout
    for part in ("Top-3 WER      16.7%", "1 missed, 1 false", "64.7%", "within the noise"):
        assert part in text


def test_a_run_of_errors_costs_its_heavier_side():
    alignment = align_glosses(["A", "B", "C", "D"], ["A", "X", "D"])
    assert weighted_wer([alignment], {"X": 5}) == 125
    assert weighted_wer([alignment], {"X": 0}) == 50


def test_a_rate_of_nothing_is_refused():
    with pytest.raises(CorpusError, match="none of the keywords"):
        keyword_errors(align_glosses(["A"], ["B"]), ["B"])
    with pytest.raises(CorpusError, match="add up to nothing"):
        weighted_wer([align_glosses(["A"], ["B"])], {"A": 0})


words = st.lists(st.sampled_from("ABCD"), max_size=9)


@given(words.filter(bool), words)
def test_with_every_gloss_alike_the_rates_follow_from_the_counts(reference, hypothesis):
    alignment = align_glosses(reference, hypothesis)
    counts, keywords = tally(alignment), keyword_errors(alignment, "ABCD")
    assert weighted_wer([alignment], dict.fromkeys("ABCD", 2)) == pytest.approx(counts.wer)
    assert keywords["missed"] + keywords["false"] == counts.errors + counts.substitutions


def test_captions_keep_standard_output_clean_and_go_on_without_java(score, tmp_path):
    pytest.importorskip("pycocoevalcap", reason="needs the [captions] extra")
    done = score("h.ctm", "--captions", "--json", env=os.environ | {"PATH": str(tmp_path)})
    captions = json.loads(done.stdout)["captions"]
    # 3 of 4 words are right, and 4 words for 6 cost a factor of exp(-1/2).
    assert captions["BLEU-1"] == 0.4549
    assert captions["ROUGE-L"] == pytest.approx((2.44 / 6 / (1 / 3 + 1.44 / 2) + 1) / 3, abs=1e-4)
    assert captions["CIDEr"] > 0
    assert captions["METEOR"] is None
    assert "needs Java" in done.stderr


@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_meteor_takes_any_gloss():
    pytest.importorskip("pycocoevalcap", reason="needs the [captions] extra")
    sentences = [["A", "|||", "B||||||C"], ["妈妈", "好"], ["||", "|"], []]
    assert caption_scores([align_glosses(words, words) for words in sentences])["METEOR"] == 1


def test_a_java_that_fails_is_an_error_and_not_a_hang(score, tmp_path):
    pytest.importorskip("pycocoevalcap", reason="needs the [captions] extra")
    (tmp_path / "java").write_text("#!/bin/sh\necho no room for the heap >&2\n")
    (tmp_path / "java").chmod(0o755)
    done = score("h.ctm", "--captions", env=os.environ | {"PATH": str(tmp_path)}, status=1)
    assert "could not run METEOR, which takes 2 GB: no room for the heap" in done.stderr


def test_captions_without_the_extra_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap.bleu.bleu", None)
    with pytest.raises(OptionError, match=r"\[captions\] extra"):
        caption_scores([align_glosses(["A"], ["A"])])
