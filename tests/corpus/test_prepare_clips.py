import csv
import random
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.progress import Progress
from support import pictures_of, prepare, write_video

from signgloss import CorpusError
from signgloss.corpus.prepare.clips.recordings import Recording
from signgloss.corpus.prepare.clips.sentences import deal, usual_count
from signgloss.corpus.prepare.clips.signers import name_signers
from signgloss.corpus.prepare.clips.splits import by_recording
from signgloss.corpus.prepare.draft import Draft

SHADES = {"HELP": 40, "THANK YOU": 120, "+A": 200}


def clips(folder, names, glosses=tuple(SHADES)):
    """Each gloss is a shade of grey, in clips of mixed shape and rate."""
    for gloss in glosses:
        (folder / gloss).mkdir(parents=True, exist_ok=True)
        for at, name in enumerate(names):
            fps, shape = [(30, (48, 32)), (25, (32, 64))][at % 2]
            pictures = np.full((fps + at, *shape, 3), SHADES[gloss], np.uint8)
            write_video(folder / gloss / f"{name}.mp4", pictures, fps)
    return folder


def signs(corpus):
    with (corpus / "signs.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def splits_of_recordings(corpus):
    found = {}
    for sign in signs(corpus):
        found.setdefault(sign["recording"].lstrip("'"), set()).add(sign["id"].split("_")[0])
    return found


def test_the_videos_show_their_glosses_and_signers_stay_apart(tmp_path):
    source = clips(tmp_path / "zip/clips", ["P01_1", "P01_2", "P02_1", "P03_1"])
    done, splits = prepare("clips", tmp_path / "zip", tmp_path / "corpus", "--sentences", 6)
    assert "split by signer" in done.stderr
    assert "'THANK YOU' is THANK-YOU" in done.stderr
    assert not {s.signer for s in splits["train"]} & {s.signer for s in splits["dev"]}
    assert len(splits_of_recordings(tmp_path / "corpus")) == len(list(source.glob("*/*")))
    sentence = splits["train"][0]
    pictures = pictures_of(sentence.video)
    assert pictures[0].shape == (32, 32, 3)
    times = [sign for sign in signs(tmp_path / "corpus") if sign["id"] == sentence.id]
    assert len(pictures) == round(10 * float(times[-1]["end"]))
    for gloss, sign in zip(sentence.glosses, times, strict=True):
        shown = pictures[round(10 * float(sign["start"])) : round(10 * float(sign["end"]))]
        assert np.allclose(shown, SHADES[gloss.replace("-", " ")], atol=6)


def test_copies_and_broken_clips_are_named_and_the_rest_is_reproducible(tmp_path):
    source = clips(tmp_path / "clips", ["1", "2", "3"])
    shutil.copy(source / "HELP/1.mp4", source / "HELP/1 copy.mp4")
    shutil.copy(source / "HELP/2.mp4", source / "+A/9.mp4")
    (source / "HELP/cut.mp4").write_bytes((source / "HELP/1.mp4").read_bytes()[:900])
    (source / "HELP/.DS_Store").write_text("hidden")
    (source / "EMPTY").mkdir()
    done, splits = prepare("clips", source, tmp_path / "a", "--sentences", 4)
    left_out = [line.split(": ")[1] for line in done.stderr.splitlines() if line[:9] == "left out:"]
    assert set(left_out) == {"HELP/1 copy.mp4", "HELP/2.mp4", "+A/9.mp4", "HELP/cut.mp4", "EMPTY"}
    assert "split by recording" in done.stderr
    assert "the glosses +A, HELP, THANK-YOU" in done.stderr
    assert [len(found) for found in splits_of_recordings(tmp_path / "a").values()] == [1] * 8
    assert {g for s in splits["train"] for g in s.glosses} == {"HELP", "THANK-YOU", "+A"}
    prepare("clips", source, tmp_path / "b", "--sentences", 4)
    a, b = ({p.name: p.read_bytes() for p in (tmp_path / out).rglob("*.*")} for out in "ab")
    assert a == b


@pytest.mark.parametrize(
    ("names", "kind"),
    [(["train", "Test"], "splits"), (["Signer 1", "user_02", "P03", "notes"], "signers")],
)
def test_other_folders_are_not_taken_for_glosses(tmp_path, names, kind):
    for name in names:
        clips(tmp_path / "clips" / name, ["1"])
    with pytest.raises(CorpusError, match=f"look like {kind}"):
        prepare("clips", tmp_path / "clips", tmp_path / "corpus")


def test_a_clip_that_names_no_signer_is_in_no_split(tmp_path):
    source = clips(tmp_path / "clips", ["P01_1", "P02_1", "IMG_0042"], ["HELP", "+A"])
    (source / "HELP").rename(source / "HELP\u200b")
    done, splits = prepare("clips", source, tmp_path / "corpus", "--sentences", 2)
    assert "left out: +A/IMG_0042.mp4: it names no signer" in done.stderr
    used = {Path(name).stem for name in splits_of_recordings(tmp_path / "corpus")}
    assert used == {"P01_1", "P02_1"}
    assert {gloss for s in splits["train"] for gloss in s.glosses} == {"HELP", "+A"}
    clips(source, ["IMG_0043"], ["THANK YOU"])
    with pytest.raises(CorpusError, match="all clips of THANK-YOU name no signer"):
        prepare("clips", source, tmp_path / "other")


def test_too_little_to_work_with(tmp_path):
    source = clips(tmp_path / "clips", ["1"])
    with pytest.raises(CorpusError, match="Record each sign at least twice"):
        prepare("clips", source, tmp_path / "corpus")
    with pytest.raises(CorpusError, match="should hold a folder of clips for each"):
        prepare("clips", source / "HELP", tmp_path / "corpus")
    clips(tmp_path / "two", ["P01"], ["HELP", "+A"])
    clips(tmp_path / "two", ["P02"], ["THANK YOU"])
    with pytest.raises(CorpusError, match="no signer can be held out"):
        prepare("clips", tmp_path / "two", tmp_path / "corpus")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clips", "two"]


@pytest.mark.parametrize(
    ("names", "signers"),
    [
        ("signer01_1 signer01_2 Signer2_1", "signer01 signer01 signer02"),
        ("P03-take2 P03-take1 {}_P04", "p03 p03 p04"),
        ("s1_signer1 s2_signer1 s1_signer2", "signer01 signer01 signer02"),
        ("left_1 Left2 right_1 IMG_0042", "left left right -"),
        ("isl_{}_left_1 isl_{}_right_1", "left right"),
        ("left/1 left/2 right/1", "left left right"),
        ("child1_1 child1_2 child2_1", "child1 child1 child2"),
        ("1 2 IMG_0042 VID_20240101_120000 PXL_1 take3", "- - - - - -"),
        ("{}_1 {}_2 {}3 {}-copy", "- - - -"),
        ("left1 left2", "- -"),
        ("{}ly_1 {}ish_1", "- -"),
    ],
)
def test_which_names_tell_signers_apart(names, signers):
    recordings = [
        Recording(Path(), f"{gloss}/{name.format(gloss.lower())}.mp4", gloss)
        for gloss in ("HELP", "THANK-YOU")
        for name in names.split()
    ]
    named = name_signers(recordings, None)
    assert [named.get(recording, "-") for recording in recordings] == signers.split() * 2


@pytest.mark.parametrize(
    ("names", "signers"),
    [
        ("1/signer_1 1/signer_2 2/signer_1 2/signer_2", "signer01 signer02"),
        ("1/child1_1 1/child2_1 2/child1_2 2/child2_2", "child1 child2"),
        ("P/p_1 P/p_2 A/p_1 A/p_2 B/p_1 B/p_2", "p01 p02"),
        ("WILL/will_1 WILL/ann_1 A/will_1 A/ann_1 B/will_1 B/ann_1", "will ann"),
        ("THANK/thanks_will THANK/thanks_ann A/a_will A/a_ann B/b_will B/b_ann", "will ann"),
    ],
)
def test_a_signer_is_the_same_under_every_gloss(names, signers):
    recordings = [Recording(Path(), f"{name}.mp4", name.split("/")[0]) for name in names.split()]
    named = name_signers(recordings, None)
    assert [named.get(r) for r in recordings] == signers.split() * (len(recordings) // 2)


def test_a_pattern_takes_any_case_and_spelling_of_accents_for_one_signer():
    names = ["Zo\u00e9", "zoe\u0301", "Bob"]
    recordings = [Recording(Path(), f"A/{name}_1.mp4", "A") for name in names]
    assert list(name_signers(recordings, "(.*)_").values()) == ["Zo\u00e9", "Zo\u00e9", "Bob"]


@given(st.integers())
def test_a_converted_copy_stays_with_its_original(seed):
    names = [f"A/{take}.{kind}" for take in range(4) for kind in ("mov", "mp4")]
    recordings = [Recording(Path(), name, "A") for name in names]
    splits = list(by_recording(recordings, seed, Draft(Path(), Progress())).values())
    assert splits[::2] == splits[1::2]
    assert sorted(splits[::2]) == ["dev", "test", "train", "train"]


def test_a_pattern_names_signers_that_no_rule_finds():
    recordings = [Recording(Path(), f"A/001_00{signer}_001.mp4", "A") for signer in (1, 2)]
    assert list(name_signers(recordings, r"_(\d+)_").values()) == ["001", "002"]


@given(st.lists(st.sampled_from("ABCD"), min_size=1), st.integers(0, 20), st.integers())
def test_every_recording_is_dealt_and_no_gloss_follows_itself(glosses, count, seed):
    pool = [Recording(Path(), str(at), gloss) for at, gloss in enumerate(glosses)]
    sentences = list(deal(pool, count, random.Random(seed)))
    assert {recording for sentence in sentences for recording in sentence} == set(pool)
    assert all(a.gloss != b.gloss for sentence in sentences for a, b in pairwise(sentence))
    assert len(set(glosses)) == 1 or len(sentences) >= count


def test_the_usual_number_of_sentences():
    assert [usual_count(glosses) for glosses in (2, 8, 100, 1000)] == [140, 280, 1000, 4000]
