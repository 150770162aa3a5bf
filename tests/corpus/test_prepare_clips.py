import re
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, counting, prepare, run, write_frames, write_video

from signgloss import CorpusError
from signgloss.corpus.info import Splicing, read_info
from signgloss.corpus.manifest import Sentence, read_manifest
from signgloss.corpus.prepare.clips import ClipOptions, find_footage, take_of
from signgloss.corpus.prepare.clips.clip import Clip
from signgloss.corpus.prepare.clips.flat_names import read_names
from signgloss.corpus.prepare.clips.footage import usual_count
from signgloss.corpus.prepare.clips.signers import name_signers, same_signer
from signgloss.corpus.prepare.clips.splits import by_take
from signgloss.corpus.prepare.draft import Remarks
from signgloss.options import Excerpt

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


def flat(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for at, name in enumerate(names):
        write_video(folder / name, counting(10 + at))
    return folder


def in_folder(name):
    gloss, label = name.split("/", 1)
    return Clip(Path(), f"{name}.mp4", gloss, label.replace("/", "_"))


def read_flat(names, pattern=None):
    """Each name's gloss, and after a colon its signer."""
    regex = pattern and re.compile(pattern)
    found = read_names([Path(f"{name}.mp4") for name in names.split(", ")], regex, Remarks())
    signers = name_signers(found, regex)
    return " ".join(f"{clip.gloss}:{signers.get(clip, '')}".rstrip(":") for clip in found)


def rows(splits):
    return [sentence for sentences in splits.values() for sentence in sentences]


def left_out(done):
    return {line.split(": ")[1] for line in done.stderr.splitlines() if line[:9] == "left out:"}


def test_each_clip_is_copied_to_a_corpus_that_stands_alone(tmp_path):
    source = clips(tmp_path / "zip/clips", ["P01_1", "P01_2", "P02_1", "P03_1"])
    done, splits = prepare("clips", tmp_path / "zip", tmp_path / "corpus")
    assert "split by signer" in done.stderr
    assert "'THANK YOU' is THANK-YOU" in done.stderr
    assert f"train {tmp_path / 'corpus'} --recipe hands --out" in done.stderr
    assert read_info(tmp_path / "corpus").splicing == Splicing(sentences=170, fps=10)
    assert not {s.signer for s in splits["train"]} & {s.signer for s in splits["dev"]}
    assert sorted(source / s.id for s in rows(splits)) == sorted(source.glob("*/*"))
    for s in rows(splits):
        assert s.video.read_bytes() == (source / s.id).read_bytes()
        assert s.glosses == (Path(s.id).parent.name.replace(" ", "-"),)
        assert s.signer == Path(s.id).name[:3].lower()
    shutil.rmtree(source)
    moved = (tmp_path / "corpus").rename(tmp_path / "moved")
    assert "WER" in run("evaluate", moved / "dev.csv", "--model", "demo").stdout


def test_copies_and_broken_clips_are_named_and_the_rest_is_reproducible(tmp_path):
    source = clips(tmp_path / "clips", ["1", "2", "3"])
    shutil.copy(source / "HELP/1.mp4", source / "HELP/1 copy.mp4")
    shutil.copy(source / "HELP/2.mp4", source / "+A/9.mp4")
    for kind, mux in {"mp4": {"movflags": "faststart"}, "mkv": {}}.items():
        whole = write_video(source / f"HELP/cut.{kind}", counting(40), **mux)
        whole.write_bytes(whole.read_bytes()[:-100])
        write_video(source / f"HELP/long.{kind}", counting(31), 1)
    write_video(source / "HELP/short.mp4", counting(2))
    (source / "HELP/notes.mp4").write_text("no video")
    (source / "HELP/.DS_Store").write_text("hidden")
    (source / "EMPTY").mkdir()
    options = "--sentences", 4, "--fps", 12
    done, splits = prepare("clips", source, tmp_path / "a", *options)
    bad = ["1 copy.mp4", "2.mp4", "cut.mp4", "cut.mkv", "long.mp4", "long.mkv", "short.mp4"]
    assert left_out(done) == {*(f"HELP/{n}" for n in bad), "HELP/notes.mp4", "+A/9.mp4", "EMPTY"}
    assert "split by recording" in done.stderr
    assert "the glosses +A, HELP, THANK-YOU" in done.stderr
    assert len({s.video for s in rows(splits)}) == len(rows(splits)) == 8
    assert {g for s in splits["train"] for g in s.glosses} == {"HELP", "THANK-YOU", "+A"}
    assert read_info(tmp_path / "a").splicing == Splicing(sentences=4, fps=12)
    prepare("clips", source.rename(tmp_path / "moved"), tmp_path / "b", *options)
    a, b = (
        {p.relative_to(out): p.read_bytes() for p in out.rglob("*.*")}
        for out in (tmp_path / "a", tmp_path / "b")
    )
    assert a == b


@pytest.mark.parametrize(("frames", "fps", "rate"), [(90, 60, 10), (12, 30, 20), (8, 5, 5)])
def test_the_rate_shows_a_sign(tmp_path, frames, fps, rate):
    write_video(tmp_path / "A.mp4", counting(1) * frames, fps)
    assert find_footage(tmp_path, ClipOptions()).splicing.fps == rate


@pytest.mark.parametrize(
    ("names", "meant"),
    [
        (
            "A_0, thank_you_2, HELP-anna-1, hello (2), WATER, Hello, hello3",
            "A thank-you HELP hello WATER hello hello",
        ),
        ("P_0, S_1, P1, T_1, V_2, person_1, take_2, copy", "P S P T V person take copy"),
        ("eat_take2, eat v3, eat - Copy (2), Copy of eat, 2024-01-05 eat", "eat eat eat eat eat"),
        ("IMG_0042 eat, eat_20240105_1200, WHAT2_1, WHAT1_take1", "eat eat WHAT2 WHAT1"),
        ("01_eat, 02_thank you", "eat thank-you"),
        (
            "thank_you, love_you, I_love_you, T_shirt, eat",
            "thank-you love-you I-love-you T-shirt eat",
        ),
        ("good_morning_1, good_night_1", "good-morning good-night"),
        ("EAT-anna-1, EAT-bob-1, THANK_YOU_Anna, go_bob", "EAT:anna EAT:bob THANK-YOU:anna go:bob"),
        ("anna_HELP, bob_HELP, anna_GO, bob_GO", "HELP:anna HELP:bob GO:anna GO:bob"),
        ("A_anna_0, A_bob_0, P_anna_0, P_bob_0", "A:anna A:bob P:anna P:bob"),
        ("eat_al, eat_bo, go_al, go_bo, see_you_al", "eat:al eat:bo go:al go:bo see-you:al"),
        ("eat_anna_1, go_anna_1", "eat go"),
        ("P_P01_1, P02_P_1, S_1_P01, s_P02", "P:p01 P:p02 S:p01 S:p02"),
        ("signer 1 go, go_Signer2, person_1_signer2", "go:signer01 go:signer02 person:signer02"),
        ("HELP_anna, HELP_bob", "HELP:anna HELP:bob"),
        ("zo\u00e9_1, zoe\u0301_2, \u8c22\u8c22_1", "zo\u00e9 zo\u00e9 \u8c22\u8c22"),
    ],
)
def test_flat_names(names, meant):
    assert read_flat(names) == meant


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("IMG_0001, PXL_20240105_1200, WhatsApp Video 2024-01-05 at 1.02.03 PM", "give no sign"),
        ("signer01_1, signer02_1", "give no sign"),
        ("take1, take2", "give no sign"),
        ("anna_HELP, HELP_anna", "do not agree"),
        ("anna_HELP, WATER_bob", "do not agree"),
        ("anna_help, help_anna", "do not agree"),
        ("A_0, 5_0", "5_0.mp4 may be a sign"),
        ("1, 2", "may be a sign"),
        ("5_anna, 6_anna", "may be a sign"),
        ("number_1_1, number_2_1", "may be a sign"),
    ],
)
def test_unclear_names_are_refused(names, message):
    with pytest.raises(CorpusError, match=f"{message}.* give each sign a folder"):
        read_flat(names)


@pytest.mark.parametrize(
    ("form", "which"), [("{sign}_{who}_1", 0), ("{who}_{sign}_1", 1), ("{sign}-{WHO}", 0)]
)
def test_the_suggested_pattern_settles_the_order(form, which):
    pairs = [(sign, who) for sign in ("eat", "go") for who in ("al", "bo")]
    names = ", ".join(form.format(sign=s, who=w, WHO=w.upper()) for s, w in pairs)
    with pytest.raises(CorpusError, match="may come first or last") as refusal:
        read_flat(names)
    pattern = re.findall(r"--signer-pattern '(.*?)'", str(refusal.value))[which]
    assert read_flat(names, pattern).lower() == "eat:al eat:bo go:al go:bo"


@given(
    st.sets(st.sampled_from(["A", "P", "S", "HELP", "THANK YOU", "TAKE", "PERSON"]), min_size=2),
    st.sampled_from([("anna", "bob"), ("signer01", "signer02"), ("p01", "p02")]),
    st.sampled_from("_- ."),
    st.sampled_from(["", "_1", " (2)", "-take3", " copy"]),
)
def test_flat_names_say_what_folders_do(signs, signers, mark, take):
    pairs = [(sign, signer) for sign in sorted(signs) for signer in signers]
    names = ", ".join(f"{sign} {signer}".replace(" ", mark) + take for sign, signer in pairs)
    assert read_flat(names) == " ".join(f"{s.replace(' ', '-')}:{who}" for s, who in pairs)


def test_flat_clips_make_a_corpus(tmp_path):
    names = [f"{sign}-{who}.mov" for sign in ("EAT", "GO") for who in ("anna", "bob")]
    source = flat(tmp_path / "zip/mine", *names, "IMG_0001.MOV")
    flat(source / "old", "EAT-anna.mp4")
    (source / "notes.txt").write_text("no video")
    done, splits = prepare("clips", source.parent, tmp_path / "corpus")
    assert left_out(done) == {"IMG_0001.MOV", "old", "notes.txt"}
    assert "the glosses EAT, GO" in done.stderr
    assert sorted(f"{s.glosses[0]}-{s.signer}.mov" for s in rows(splits)) == names


@pytest.mark.parametrize("name", ["HELP/1.mp4", "HELP/help_anna.mp4", "HELP.mp4", "x/HELP_1.mp4"])
def test_one_clip_of_one_sign_is_found(tmp_path, monkeypatch, name):
    flat((tmp_path / name).parent, Path(name).name)
    monkeypatch.chdir(tmp_path)
    (clip,) = find_footage(Path(), ClipOptions()).clips
    assert (clip.video, clip.glosses, clip.signer) == (tmp_path / name, ("HELP",), "")
    assert clip.blame("no hand") == f"gloss HELP: {tmp_path / name}: no hand"


@pytest.mark.parametrize(
    ("name", "message"), [("videos/IMG_0001.mp4", "give no sign"), ("ASL/eat.mp4", "only sign")]
)
def test_a_lone_folder_is_not_always_a_sign(tmp_path, name, message):
    flat((tmp_path / name).parent, Path(name).name)
    with pytest.raises(CorpusError, match=message):
        find_footage(tmp_path, ClipOptions())


def test_real_sentences_follow_their_signer_and_idle_video_is_trained_on(tmp_path):
    source = clips(tmp_path / "clips", ["signer01_1", "signer02_1"])
    flat(source / "real", "a.mp4", "b.mp4", "unlisted.mp4")
    write_frames(source / "real/frames", counting(9))
    shutil.copy(SAMPLE, tmp_path / "a.mp4")
    write_video(flat(source / "idle") / "room.mp4", counting(40), 1)
    shutil.copy(source / "HELP/signer01_1.mp4", source / "idle/again.mp4")
    (source / "real.csv").write_text(
        "id,video,signer,start,end,crop,fps,glosses\n"
        'one,real/a.mp4,Signer 1,0.125,0.9,"2,2,20,20",,HELP +A\n'
        "two,real/a.mp4,2,0.5,,,,+A HELP\n"
        "new,../a.mp4,Zoe,,,,,HELP HELP\n"
        "pictures,real/frames,zoe,,,,7.5,HELP\n"
        "nameless,real/b.mp4,,,,,,HELP\n"
        "late,real/b.mp4,Zoe,9,,,,HELP\n"
        'wide,real/b.mp4,Zoe,,,"90,0,9,9",,HELP\n'
    )
    options = "--manifest", source / "real.csv", "--no-signing", source / "idle"
    done, splits = prepare("clips", source, tmp_path / "corpus", *options)
    assert "the glosses +A, HELP, THANK-YOU\n" in done.stderr
    bad = {"nameless", "late (b.mp4)", "wide (b.mp4)", "real/unlisted.mp4", "idle/again.mp4"}
    assert left_out(done) == bad
    made = {s.id: s for s in rows(splits)}
    for given_ in read_manifest(source / "real.csv")[:4]:
        s = made[given_.id]
        assert (s.glosses, s.excerpt) == (given_.glosses, given_.excerpt)
        assert s.video.is_relative_to(tmp_path / "corpus")
        for file in [p.name for p in given_.video.glob("*")] or [""]:
            assert (s.video / file).read_bytes() == (given_.video / file).read_bytes()
    assert [made[name].signer for name in ("one", "two")] == ["signer01", "signer02"]
    assert not {s.signer for s in splits["train"]} & {s.signer for s in splits["dev"]}
    assert {"new", "pictures", "idle/room.mp4"} < {s.id for s in splits["train"]}
    assert made["idle/room.mp4"].glosses == ()
    _, splits = prepare("clips", source, tmp_path / "other", *options, "--no-signers")
    assert {"one", "two", "nameless"} < {s.id for s in splits["train"]}


def test_idle_video_is_cut_to_what_the_reader_takes(tmp_path):
    source = flat(tmp_path / "clips", "A.mp4")
    write_video(flat(tmp_path / "idle") / "night.mp4", counting(38), Fraction(1, 100))
    (night,) = find_footage(source, ClipOptions(no_signing=tmp_path / "idle")).no_signing
    assert night.excerpt.end == 3600
    with pytest.raises(CorpusError, match="no clips of signs in it"):
        find_footage(source, ClipOptions(no_signing=tmp_path))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Signer 5", "signer05"), ("P5", "signer05"), ("Anna Lee", "anna"), ("15", None)],
)
def test_a_manifest_may_spell_a_signer_otherwise(typed, meant):
    assert same_signer(typed, {"signer05", "signer50", "anna"}) == meant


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
    used = {s.video.stem for s in rows(splits)}
    assert used == {"P01_1", "P02_1"}
    assert {gloss for s in splits["train"] for gloss in s.glosses} == {"HELP", "+A"}
    assert sum(not clip.signer for clip in find_footage(source, ClipOptions()).clips) == 2
    clips(source, ["IMG_0043"], ["THANK YOU"])
    with pytest.raises(CorpusError, match="all clips of THANK-YOU name no signer"):
        prepare("clips", source, tmp_path / "other")


def test_too_little_to_work_with(tmp_path):
    source = clips(tmp_path / "clips", ["1"])
    with pytest.raises(CorpusError, match="Record each sign at least twice"):
        prepare("clips", source, tmp_path / "corpus")
    with pytest.raises(CorpusError, match="give each sign a folder"):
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
    found = [
        in_folder(f"{gloss}/{name.format(gloss.lower())}")
        for gloss in ("HELP", "THANK-YOU")
        for name in names.split()
    ]
    named = name_signers(found, None)
    assert [named.get(clip, "-") for clip in found] == signers.split() * 2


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
    found = [in_folder(name) for name in names.split()]
    named = name_signers(found, None)
    assert [named.get(r) for r in found] == signers.split() * (len(found) // 2)


def test_a_pattern_takes_any_case_and_spelling_of_accents_for_one_signer():
    names = ["Zo\u00e9", "zoe\u0301", "Bob"]
    found = [in_folder(f"A/{name}_1") for name in names]
    assert list(name_signers(found, re.compile("(.*)_")).values()) == [
        "Zo\u00e9",
        "Zo\u00e9",
        "Bob",
    ]


@given(st.integers())
def test_a_converted_copy_stays_with_its_original(seed):
    names = [f"A/{take}.{kind}" for take in range(4) for kind in ("mov", "mp4")]
    found = [Sentence(name, Path(name), ("A",), "", Excerpt(), "") for name in names]
    assert len(set(map(take_of, found))) == 4
    splits = list(by_take(found, [], seed, Remarks()).values())
    assert splits[::2] == splits[1::2]
    assert sorted(splits[::2]) == ["dev", "test", "train", "train"]


def test_a_pattern_names_signers_that_no_rule_finds():
    found = [in_folder(f"A/001_00{signer}_001") for signer in (1, 2)]
    assert list(name_signers(found, re.compile(r"_(\d+)_")).values()) == ["001", "002"]


def test_the_usual_number_of_sentences():
    assert [usual_count(glosses) for glosses in (2, 8, 100, 1000)] == [140, 280, 1000, 4000]
