import csv
import math
import random
import re
import shutil
import subprocess
import sysconfig

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import log10_sentence, seen_as, spelling

from signgloss import ModelError
from signgloss.model.search.language_model import END, START, UNKNOWN, LanguageModel
from signgloss.training.export.dev_set import DevSet
from signgloss.training.export.language_model import estimate_arpa, tune

ARPA = """\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-99\t<s>\t-0.25
-0.5\t</s>
-0.4\tÉTÉ\t-0.125
-1\t<unk>

\\2-grams:
-0.1\t<s> ÉTÉ

\\end\\
"""
glosses = st.sampled_from(["A", "B", "C", "妈妈", "<s>", "</s>", "<unk>", "\\end\\", "-1"])
corpora = st.lists(st.lists(glosses, max_size=6), min_size=1, max_size=30)


@pytest.fixture
def kenlm(tmp_path):
    """Each sentence's log10 probability, by KenLM's `query` program."""
    query = shutil.which("kenlm-query", path=sysconfig.get_path("scripts"))
    if not query:
        pytest.skip("needs KenLM, which `make kenlm` builds")

    def scores(arpa, sentences):
        (file := tmp_path / "glosses.arpa").write_text(arpa, encoding="utf-8")
        text = "".join(" ".join(sentence) + "\n" for sentence in sentences)
        printed = subprocess.check_output([query, file], input=text, encoding="utf-8")
        return list(map(float, re.findall(r"Total: (\S+) OOV", printed)))

    return scores


def test_backing_off_worked_by_hand():
    assert log10_sentence(LanguageModel(ARPA), ["ÉTÉ", "NEW"]) == pytest.approx(-0.1 - 1.125 - 0.5)


def test_kneser_ney_worked_by_hand():
    model = LanguageModel(estimate_arpa([["A"], ["A", "B"]], order=2))
    # A and B follow one word each and </s> two; discounts free half of that, for four words.
    unigram = 0.5 / 4 + 0.5 / 4
    assert 10 ** model.log10((), "B") == pytest.approx(unigram, rel=1e-5)
    assert 10 ** model.log10(("A",), "B") == pytest.approx(0.5 / 2 + unigram / 2, rel=1e-5)


@given(corpora, st.lists(glosses, max_size=3), st.integers(1, 4))
def test_every_context_gives_a_distribution(sentences, before, order):
    model = LanguageModel(estimate_arpa(sentences, order))
    words = {model.word_for(gloss) for sentence in sentences for gloss in sentence} | {END, UNKNOWN}
    context = (START, *map(model.word_for, before))
    assert sum(10 ** model.log10(context, word) for word in words) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_drawn_sentences_score_as_kenlm_does(kenlm, order):
    rng = random.Random(order)

    def drawn(words):
        return [rng.choices(words, k=rng.randrange(8)) for _ in range(100)]

    known = ["A", "B", "C", "D", "ÉTÉ", "妈妈"]
    arpa, sentences = estimate_arpa(drawn(known), order), drawn([*known, "NEW"])
    model = LanguageModel(arpa)
    ours = [log10_sentence(model, each) for each in sentences]
    assert ours == pytest.approx(kenlm(arpa, sentences), abs=1e-4)


def test_phoenix_dev_scores_as_kenlm_does(data, kenlm):
    def labels(split):
        with (data / f"phoenix/2014/{split}.corpus.csv").open(encoding="utf-8") as file:
            return [row["annotation"].split() for row in csv.DictReader(file, delimiter="|")]

    arpa, dev = estimate_arpa(labels("train")), labels("dev")
    ours, expected = LanguageModel(arpa), kenlm(arpa, dev)
    assert len(dev) == 540
    assert [log10_sentence(ours, each) for each in dev] == pytest.approx(expected, abs=1e-4)
    # Unknown glosses and the end of each sentence count, as in KenLM.
    log10 = sum(log10_sentence(ours, each) for each in dev)
    assert 10 ** (-log10 / sum(len(each) + 1 for each in dev)) == pytest.approx(65.4, abs=0.05)


def test_a_file_without_unk_scores_as_kenlm_does(kenlm):
    arpa = ARPA.replace("-1\t<unk>\n", "").replace("1=4", "1=3")
    (expected,) = kenlm(arpa, [["ÉTÉ", "NEW"]])
    assert log10_sentence(LanguageModel(arpa), ["ÉTÉ", "NEW"]) == pytest.approx(expected)


def test_a_file_reads_the_same_however_it_was_saved():
    saved = "Made by hand\n" + ARPA.replace("É", "E\u0301").replace("\t", "  ").replace(
        "\n", " \r\n"
    )
    assert log10_sentence(LanguageModel(saved), ["ÉTÉ"]) == pytest.approx(-0.725)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\\data\\", "", "not an ARPA file"),
        ("\\end\\", "", "cut short"),
        ("-0.4", "-0,4", "line 8: .* is not a 1-gram"),
        ("-0.4", "0.4", "line 8"),
        ("-0.125", "nan", "line 8"),
        ("<s> ÉTÉ", "<s>", "line 12"),
        ("2=1", "2=2", "declares 6 n-grams and has 5"),
        ("</s>", "STOP", "no </s>"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(old, new, cause):
    with pytest.raises(ModelError, match=f"mine.arpa.*{cause}"):
        LanguageModel(ARPA.replace(old, new), "mine.arpa")


def tuned(draw_sentence, count):
    """The network sees the last gloss, B or C, no better than a coin does."""
    rng, seen = random.Random(0), []
    for _ in range(count):
        log_probs = spelling([1, 0, 2])
        log_probs[2, 2:] = np.log(rng.sample([0.53, 0.45], 2))
        seen.append(seen_as(draw_sentence(rng), log_probs))
    model = LanguageModel(estimate_arpa(draw_sentence(rng) for _ in range(200)))
    return tune(DevSet(seen, "ABC", "plain"), model)


def test_tuning_turns_the_model_on_only_for_a_gain_beyond_noise():
    with_grammar = tuned(lambda rng: "AB", 40)
    assert with_grammar.alpha > 0
    assert math.isclose(with_grammar.held_out.difference, -25, abs_tol=10)
    assert tuned(lambda rng: rng.choice(["AB", "AC"]), 40)[:2] == (0, 0)
    assert tuned(lambda rng: "AB", 15)[:2] == (0, 0)
