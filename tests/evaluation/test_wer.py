import random
import re
import shlex
import shutil
import subprocess
import tracemalloc

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signgloss.evaluation.protocols import normalise
from signgloss.evaluation.statistics import compare, wer_interval
from signgloss.evaluation.wer import Counts, align_glosses, count_errors


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("A B C", "A X C D", Counts(3, 1, 0, 1)),
        ("A B C D E", "X Y Z A B", Counts(5, 0, 3, 3)),
        ("A A", "A", Counts(2, 0, 1, 0)),
        ("A B", "", Counts(2, 0, 2, 0)),
        ("", "A", Counts(0, 0, 0, 1)),
        ("help Ä", "HELP ä", Counts(2, 1, 0, 0)),
    ],
)
def test_counts_follow_sclites_rules(reference, hypothesis, expected):
    assert count_errors(reference.split(), hypothesis.split()) == expected


def test_wer_is_total_errors_over_total_words():
    assert (Counts(1, 1, 0, 0) + Counts(9, 0, 1, 1)).wer == 30


words = st.lists(st.sampled_from("ABCD"), min_size=1, max_size=9)


@given(words, words)
def test_counts_are_an_alignment_no_dearer_than_edit_distances(reference, hypothesis):
    ours = count_errors(reference, hypothesis)
    plain = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    plain = Counts(len(reference), plain.substitutions, plain.deletions, plain.insertions)
    assert ours.words - ours.deletions + ours.insertions == len(hypothesis)
    assert ours.errors >= plain.errors
    assert 3 * ours.errors + ours.substitutions <= 3 * plain.errors + plain.substitutions


@given(words, words)
def test_an_alignment_spells_both_sentences(reference, hypothesis):
    pairs = align_glosses(reference, hypothesis)
    assert [said for said, _ in pairs if said] == reference
    assert [heard for _, heard in pairs if heard] == hypothesis
    correct = 100 * sum(pair.correct for pair in pairs) / len(reference)
    assert correct == count_errors(reference, hypothesis).word_accuracy


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST sclite: install sctk")
def test_alignments_equal_sclites_on_random_pairs(tmp_path):
    draw = random.Random(0)

    def sentence(longest):
        return draw.choices(["A", "B", "a", "C", "Ä", "ä", "妈"], k=draw.randint(0, longest))

    # The long ones save more than the byte that a cell keeps.
    pairs = [(sentence(longest), sentence(longest)) for longest in [12] * 2000 + [400] * 10]
    for side, name in enumerate(["ref", "hyp"]):
        lines = [f"{' '.join(pair[side])} (s_{at})\n" for at, pair in enumerate(pairs)]
        (tmp_path / name).write_text("".join(lines), encoding="utf-8")
    command = shlex.split("sctk sclite -r ref trn -h hyp trn -i spu_id -o sgml stdout")
    sgml = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    paths = dict(re.findall(r'<PATH id="\(s_(\d+)\)"[^\n]*\n(.*?)</PATH>', sgml, re.DOTALL))
    assert len(paths) == len(pairs)
    for at, pair in enumerate(pairs):
        theirs = [step[0] for step in paths[str(at)].strip().split(":") if step]
        assert [each.kind[0].upper() for each in align_glosses(*pair)] == theirs, pair


def test_an_hour_long_sentence_takes_little_memory():
    reference = [f"G{at}" for at in range(4000)]
    hypothesis = ["X" if at % 10 == 0 else word for at, word in enumerate(reference) if at % 10 < 9]
    tracemalloc.start()
    try:
        counts = count_errors(reference, hypothesis)
        assert tracemalloc.get_traced_memory()[1] < 32e6
    finally:
        tracemalloc.stop()
    assert counts == Counts(4000, 400, 400, 0)


@pytest.mark.parametrize(
    ("protocol", "hypothesis", "expected"),
    [
        ("plain", "loc-A A A __PU__", "loc-A A A __PU__"),
        ("plain", "", ""),
        ("phoenix2014", "loc-A cl-B qu-C poss-D lh-E F-loc-G loc-", "A B C D E F-G"),
        ("phoenix2014", "S0NNE-X NICHT-HABEN2", "SONNE-X NICHT-HABEN"),
        ("phoenix2014", "__ON__ __EMOTION__ __PU__ lh-__LEFTHAND__ __OFF__", "__ON__ __OFF__"),
        ("phoenix2014", "ZEIGEN ZEIGEN-BILDSCHIRM", "ZEIGEN-BILDSCHIRM ZEIGEN-BILDSCHIRM"),
        ("phoenix2014", "NORDRAUM TRAUM RAUM SUEDRAUM-PLUSPLUS", "NORD TRAUM RAUM SUED"),
        ("phoenix2014", "ZEIGEN-PLUSPLUS A A", "ZEIGEN A A"),
        ("phoenix2014", "A __EPENTHESIS__ __EPENTHESIS__-PLUSPLUS A", "A A"),
        ("phoenix2014", "__EPENTHESIS__ __PU__", "[EMPTY]"),
        ("phoenix2014", "", "[EMPTY]"),
        ("phoenix2014t", "__ON__ A __ANY__ B __OFF__", "A B"),
        ("phoenix2014t", "loc-cl-A-PLUSPLUS cl-loc-B X-loc-C poss-D", "A loc-B X-loc-C poss-D"),
        ("phoenix2014t", "NORDRAUM-PLUSPLUS TRAUM RAUM NORDRAUM-X", "NORD T RAUM NORDRAUM-X"),
        ("phoenix2014t", "A-PLUSPLUS-B ZEIGEN HABEN2", "A-PLUSPLUS-B ZEIGEN HABEN2"),
        ("phoenix2014t", "A loc-A __PU__ A B A", "A B A"),
        ("phoenix2014t", "__ON__", "[EMPTY]"),
    ],
)
def test_protocols_rewrite_the_hypothesis(protocol, hypothesis, expected):
    assert normalise(hypothesis.split(), protocol) == expected.split()


def test_empty_is_an_ordinary_word_and_the_reference_is_left_alone():
    assert count_errors(["A", "B"], [], "phoenix2014") == Counts(2, 1, 1, 0)
    assert count_errors(["loc-A"], ["loc-A"], "phoenix2014") == Counts(1, 1, 0, 0)
    assert count_errors(["A", "A"], ["A", "A"], "phoenix2014t") == Counts(2, 0, 1, 0)


def test_the_interval_is_seeded_and_as_wide_as_theory_says():
    # 400 one-word sentences, half of them wrong: 50 ± 1.96 * 2.5.
    counts = [Counts(1, at % 2) for at in range(400)]
    assert wer_interval(counts) == pytest.approx((45.1, 54.9), abs=0.6)
    assert wer_interval(counts) == wer_interval(counts)


def test_pairing_finds_a_small_steady_gain_and_not_a_mixed_one():
    base = [Counts(10, at % 9) for at in range(100)]
    steady = [each + Counts(0, at % 10 == 0) for at, each in enumerate(base)]
    gain = compare(base, steady)
    assert gain.difference == pytest.approx(-1)
    assert gain.interval[1] < 0
    assert gain.p_value < 0.01
    mixed = compare(base, base[::-1])
    assert mixed.interval[0] < 0 < mixed.interval[1]
    assert mixed.p_value > 0.5
    assert compare(base, base).p_value == 1


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=12))
def test_swapping_the_systems_mirrors_the_comparison(rows):
    first, second = ([Counts(row[0], insertions=row[side]) for row in rows] for side in (1, 2))
    there, back = compare(first, second), compare(second, first)
    assert (back.difference, back.p_value) == (-there.difference, there.p_value)
    assert back.interval == (-there.interval[1], -there.interval[0])
