"""An STM reference with several segments of one recording."""

import random
import re
import shlex
import shutil
import subprocess

import pytest

from signgloss import CorpusError
from signgloss.evaluation.scored import score_side
from signgloss.evaluation.sides import read_side
from signgloss.evaluation.wer import Counts

STM = "talk 1 a 0 4 A B\ntalk 1 a 4 6 IGNORE_TIME_SEGMENT_IN_SCORING\ntalk 1 b 8 9 C D\n"
CTM = "talk 1 0 1 A\ntalk 1 3.5 1 B\ntalk 1 6.5 1 C\ntalk 1 20 1 D\n"


@pytest.fixture
def scored(tmp_path):
    def scored(reference, hypothesis, name="h.ctm"):
        (tmp_path / "r.stm").write_text(reference)
        (tmp_path / name).write_text(hypothesis)
        return score_side(read_side(tmp_path / "r.stm"), read_side(tmp_path / name), "plain")

    return scored


def test_a_word_goes_to_a_segment_by_its_midpoint_in_any_order_of_lines(scored):
    for step in (1, -1):
        found = scored(*("\n".join(text.splitlines()[::step]) for text in (STM, CTM)))
        counts = {each.name: each.counts for each in found}
        assert counts == {"talk at 0 s": Counts(2, deletions=1), "talk at 8 s": Counts(2)}


def test_a_hypothesis_without_times_of_words_must_have_the_same_segments(scored):
    assert [each.counts.errors for each in scored(STM, STM.replace("C D", "C"), "h.stm")] == [0, 1]
    for name, text in [("h.stm", "talk 1 a 0 9 A B"), ("h.csv", "id,video,glosses\ntalk,t.mp4,A")]:
        with pytest.raises(CorpusError, match="divides talk into 3 segments"):
            scored(STM, text, name)
    with pytest.raises(CorpusError, match="on channels a, b"):
        scored("talk A s 0 9 A\ntalk B s 0 9 B", CTM)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST sclite: install sctk")
def test_each_segments_alignment_equals_sclites(scored, tmp_path):
    """With gaps, overlaps, channels, ignored segments, and midpoints on a segment's end."""
    draw, stm, ctm = random.Random(0), [], []
    for name in (f"r{at:03} {channel}" for at in range(300) for channel in "AB"[: 1 + at % 2]):
        for start in sorted(draw.sample(range(40), draw.randint(1, 6))):
            words = " ".join(draw.choices("ABCD", k=draw.randint(0, 4)))
            words = "IGNORE_TIME_SEGMENT_IN_SCORING" if draw.random() < 0.1 else words
            end = start + draw.randint(1, 12)
            stm.append(f"{name} s{len(stm)} {start / 10} {end / 10} <o> {words}\n")
        spelt = draw.choice([name, name.swapcase()])
        for start in sorted(draw.choices(range(55), k=draw.randint(0, 14))):
            ctm.append(f"{spelt} {start / 10} {draw.randint(0, 8) / 10} {draw.choice('ABCD')}\n")
    ours = {
        each.signer: [pair.kind[0].upper() for pair in each.alignment]
        for each in scored("".join(stm), "".join(ctm))
    }
    command = shlex.split("sctk sclite -r r.stm stm -h h.ctm ctm -o sgml stdout -f 0")
    sgml = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    paths = re.findall(r'<PATH id="\((s\d+)-\d+\)"[^\n]*\n(.*?)</PATH>', sgml, re.DOTALL)
    assert ours == {name: [s[0] for s in path.strip().split(":") if s] for name, path in paths}
