import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signgloss.evaluation.scoring import Counts, count_errors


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
