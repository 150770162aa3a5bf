"""Reading the scorer's files, and matching one to another."""

import json

import pytest

from signgloss import CorpusError
from signgloss.evaluation.importance import read_keywords, read_weights
from signgloss.evaluation.scored import score_side
from signgloss.evaluation.sides import read_side
from signgloss.options import Excerpt


def recognised(*clips):
    lines = [{"video": video, "candidates": [{"text": text}]} for video, text in clips]
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def errors(write):
    """Each reference sentence's errors, from the name and text of two files."""

    def errors(reference, hypothesis):
        sides = read_side(write(*reference)), read_side(write(*hypothesis))
        return [each.counts.errors for each in score_side(*sides, "plain")]

    return errors


FILES = {
    "a.stm": "\ufeff;; note\r\nx 1 s 0 1 <o,f0> A  CAFE\u0301 \r\n\r\ny\t1\ts\t0.0\t1e+308\tB",
    "a.CTM": "y 1 0 .5 B 0.9\nx 1 9 1 A\n;; note\nx 1 0,5 1 CAFÉ NA\n",
    "c/ids.csv": "id,video,glosses\nx,v/x.mp4,A CAFÉ\ny,v/y.mp4,B\n",
    "c/no-ids.csv": "video,glosses\nv/y.mp4,B\nv/x.mp4,A CAFÉ\n",
    "a.jsonl": recognised(("c/v/x.mp4", "A CAFE\u0301"), ("c\\v\\y.mp4", "B")),
}


@pytest.mark.parametrize("reference", FILES.items(), ids=FILES)
@pytest.mark.parametrize("hypothesis", FILES.items(), ids=FILES)
def test_either_side_may_be_any_kind_of_file(errors, reference, hypothesis):
    assert errors(reference, hypothesis) == [0, 0]


TWINS = "c/m.csv", "video,glosses\ndev/1.mp4,A\ntest/1.mp4,B\n"


@pytest.mark.parametrize("start", ["c/", "./c/../c/", "", "../c/", "/moved/elsewhere/"])
def test_videos_are_found_from_another_folder_or_machine(errors, start):
    lines = recognised((f"{start}test/1.mp4", "B"), (f"{start}dev/1.mp4", "A"))
    assert errors(TWINS, ("h.jsonl", lines)) == [0, 0]


def test_a_video_is_never_guessed(errors):
    with pytest.raises(CorpusError, match=r"line 1: 1\.mp4 could be any of .*row 2.*row 3"):
        errors(TWINS, ("h.jsonl", recognised(("1.mp4", "A"))))
    with pytest.raises(CorpusError, match="no id in common"):
        errors(TWINS, ("h.jsonl", recognised(("train/1.mp4", "A"))))
    with pytest.raises(CorpusError, match=r"line 1 and .*line 2 are different hypotheses"):
        errors(TWINS, ("h.jsonl", recognised(("dev/1.mp4", "A"), ("c/dev/1.mp4", "B"))))


@pytest.mark.parametrize("suffix", ["mp4", "MOV"])
def test_an_id_does_not_join_two_videos_of_one_name(errors, suffix):
    named, bare = "id,video,glosses\n1,/old/dev/1.mp4,A\n", f"video,glosses\ntest/1.{suffix},A\n"
    for reference, hypothesis in ((named, bare), (bare, named)):
        with pytest.raises(CorpusError, match="is in another folder"):
            errors(("r.csv", reference), ("h.csv", hypothesis))
    assert errors(("r.csv", named), ("h.jsonl", recognised((f"/new/dev/1.{suffix}", "A")))) == [0]
    cut_from = "id,video,start,glosses\n1,talk.mp4,4,A\n"
    assert errors(("r.csv", cut_from), ("h.jsonl", recognised((f"cut/1.{suffix}", "A")))) == [0]


def test_excerpts_of_one_video_are_told_apart(errors):
    reference = "m.csv", "video,start,glosses\na.mp4,0,A\na.mp4,4,B\n"
    assert errors(reference, ("h.csv", "video,start,glosses\na.mp4,4,B\na.mp4,,X\n")) == [1, 0]
    with pytest.raises(CorpusError, match=r"any of a\.mp4 .* a\.mp4 at 4 s"):
        errors(reference, ("h.jsonl", recognised(("a.mp4", "A"))))


def test_a_folder_of_frames_is_named_as_phoenix_names_it(errors):
    lines = recognised(("dev/x-1/1", "A"), ("dev/y.v2/", "B"))
    assert errors(("r.stm", "x-1 1 s 0 1 A\ny.v2 1 s 0 1 B"), ("h.jsonl", lines)) == [0, 0]


def test_unknown_ids_are_listed_even_where_their_videos_agree(errors):
    reference = "m.csv", "id,video,glosses\nx,x.mp4,A\ny,y.mp4,B\n"
    with pytest.raises(CorpusError, match=r"lacks: p, q$"):
        errors(reference, ("h.csv", "id,video,glosses\nx,x.mp4,A\np,y.mp4,B\nq,q.mp4,B\n"))
    with pytest.raises(CorpusError, match=r"no id in common.\n.* x, y.\n.* p.$"):
        errors(reference, ("h.ctm", "p 1 0 1 A"))


@pytest.mark.parametrize(
    ("read", "name", "text", "cause"),
    [
        (read_side, "a.stm", "x 1 s 0 1 A\n\nx 1 0 1 A\n", "line 3: expected ID CHANNEL SIGNER"),
        (read_side, "a.stm", "x 1 s 0 1 A\nx 1 s 0 1 B", "line 2: id 'x' is already used"),
        (read_side, "a.stm", "x 1 s 0 1 { A / B }", "line 1: NIST's { notation"),
        (read_side, "a.stm", "x 1 s 0 1 Ä".encode("cp1252"), "is not UTF-8"),
        (read_side, "a.ctm", "x 1 0 1 A B", "line 1: expected ID CHANNEL START"),
        (read_side, "a.ctm", "x 1 0 1", "line 1: expected ID CHANNEL START"),
        (read_side, "a.ctm", ";; nothing\n", "lists no sentences"),
        (read_side, "a.txt", "x 1 0 1 A\n", "ends in .stm or .ctm"),
        (read_side, "a.jsonl", recognised(("a", "A"))[:-3], "line 1 is not one whole result"),
        (read_side, "a.jsonl", '{"video": "a"}', "line 1 .* no candidates"),
        (read_side, "a.jsonl", '{"signgloss": "results", "format": 2}', "upgrade signgloss"),
        (read_keywords, "k.txt", "\n", "lists no keywords"),
        (read_weights, "w.txt", "A 1\nB 1,5", "line 2: expected a gloss"),
        (read_weights, "w.txt", "A", "line 1: expected a gloss"),
        (read_weights, "w.txt", "A nan", "line 1: a weight is finite"),
        (read_weights, "w.txt", "A 1\na 2", "line 2: a already has a weight in .*line 1"),
    ],
)
def test_a_wrong_file_is_named_with_its_line_and_cause(write, read, name, text, cause):
    with pytest.raises(CorpusError, match=f"(?s){name}.*{cause}"):
        read(write(name, text))


SAVED_IN_FORMAT_1 = """\
{"signgloss": "results", "format": 1, "system": {"model": {"name": "m", "version": "1"}, \
"precision": "int8", "decoding": {"top_k": 5}}}
{"video": "/c/a.mp4", "excerpt": {}, "fingerprint": "0", "superseded": true, \
"candidates": [{"text": "OLD"}]}
{"video": "/c/a.mp4", "excerpt": {"crop": [0, 0, 9, 9], "start": 4.0}, "fingerprint": "1", \
"uncertain": false, "candidates": [{"text": "\\u5988\\u5988"}]}
{"video": "/c/b.mp4", "id": "y", "excerpt": {}, "error": "the file is empty"}
"""


def test_results_saved_in_the_first_format_still_score(errors):
    manifest = 'video,crop,start,glosses\na.mp4,"0,0,9,9",4,妈妈\nb.mp4,,,A B\n'
    assert errors(("m.csv", manifest), ("saved", SAVED_IN_FORMAT_1)) == [0, 2]


def test_each_excerpt_of_a_long_video_is_not_compared_with_every_other(errors, monkeypatch):
    compared, equal = [], Excerpt.__eq__
    monkeypatch.setattr(Excerpt, "__eq__", lambda a, b: compared.append(a) or equal(a, b))
    rows = [f"long.mp4,{at},{at + 1},G{at}\n" for at in range(200)]
    said, heard = ("video,start,end,glosses\n" + "".join(each) for each in (rows, rows[::-1]))
    assert errors(("said.csv", said), ("heard.csv", heard)) == [0] * len(rows)
    assert len(compared) < 5 * len(rows)


def test_a_path_that_no_disk_can_hold_is_matched_as_it_is_spelt(errors):
    said = "video,glosses\na\0.mp4,A B\n"
    assert errors(("said.csv", said), ("heard.jsonl", recognised(("a\0.mp4", "A")))) == [1]
