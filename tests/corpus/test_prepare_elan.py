import os
import re
import shutil
from unicodedata import normalize

import pytest
from pympi import Eaf
from support import SAMPLE, counting, glosses_by_id, numbers, prepare, read, with_sound, write_video

from signgloss import CorpusError, OptionError, Recognizer
from signgloss.formats import render

TIERS = ["--gloss-tier", "gloss", "--sentence-tier", "sentence"]
SENTENCES = [(100, 2000, "one"), (3000, 5000, "two")]
GLOSSES = [(90, 900, "A "), (1000, 2050, "B"), (2990, 4000, "C"), (4000, 5000, "=D")]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("elan") / "video.mp4", counting(60))


@pytest.fixture
def folder(tmp_path, video):
    (tmp_path / "elan").mkdir()
    shutil.copy(video, tmp_path / "elan/my talk.mp4")
    return tmp_path / "elan"


def document(glosses=GLOSSES, sentences=SENTENCES, links=("My%20Talk.MP4",), signer=None, **link):
    eaf = Eaf()
    for name in links:
        eaf.add_linked_file(f"file:///D:/old disk/{name}", mimetype="unknown", **link)
    for tier, annotations in {"sentence": sentences, "gloss": glosses}.items():
        eaf.add_tier(tier, part=signer or tier)
        for annotation in annotations:
            eaf.add_annotation(tier, *annotation)
    return eaf


def imported(folder, eaf, *options):
    eaf.to_file(folder / "talk.eaf")
    done, splits = prepare("elan", folder, folder.parent / "corpus", *options)
    return done, {s.id: s for sentences in splits.values() for s in sentences}


def summary(sentences):
    return [(s.excerpt.start, s.excerpt.end, *s.glosses) for _, s in sorted(sentences.items())]


def test_the_myanmar_files_keep_their_glosses(data, tmp_path):
    tiers = ["--gloss-tier", "Myanmar Sign Text", "--sentence-tier", "Myanmar Written Text"]
    done, splits = prepare("elan", data / "elan", tmp_path / "corpus", *tiers)
    expected = {}
    for path in (data / "elan").glob("*.eaf"):
        annotations = sorted(Eaf(path).get_annotation_data_for_tier(tiers[1]))
        expected[path.stem] = normalize("NFC", " ".join(text.strip() for *_, text in annotations))
    assert len(expected) == 10
    assert glosses_by_id(splits) == expected
    assert "left out:" not in done.stderr
    for sentence in splits["dev"]:
        assert not sentence.signer
        assert len(read(sentence.video, **dict(sentence.excerpt))) > 10


def test_a_sentence_grows_to_hold_its_glosses(folder):
    done, sentences = imported(folder, document(), *TIERS)
    assert summary(sentences) == [(0.09, 2.05, "A", "B"), (2.99, 5, "C", "=D")]
    assert sentences["talk-1"].video.samefile(folder / "my talk.mp4")
    assert "split by sentence" in done.stderr


def test_pauses_divide_sentences_and_the_time_origin_moves_them(folder):
    eaf = document(time_origin=500)
    _, sentences = imported(folder, eaf, "--gloss-tier", "gloss", "--pause", 0.5)
    assert summary(sentences) == [(0.59, 2.55, "A", "B"), (3.49, 5.5, "C", "=D")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "name a tier with --gloss-tier"),
        (["--gloss-tier", "glos"], "there is no tier 'glos'"),
        (["--gloss-tier", "left", "--gloss-tier", "gloss"], "there is no tier 'left'"),
        (["--gloss-tier", "gloss", "--sentence-tier", "x"], "there is no tier 'x'"),
    ],
)
def test_a_wrong_tier_lists_those_present(folder, options, cause):
    with pytest.raises(
        CorpusError, match=f"{cause}; the tiers are 'default', 'sentence', 'gloss'$"
    ):
        imported(folder, document(), *options)


def test_a_symbolic_subdivision_follows_its_chain(folder):
    eaf = document(glosses=[])
    eaf.add_linguistic_type("parts", "Symbolic_Subdivision", timealignable=False)
    eaf.add_tier("signs", "parts", parent="sentence")
    one, two = eaf.tiers["sentence"][0]
    chain = {"a92": (one, "B", "a91"), "a91": (one, "A", None), "a93": (two, "C", None)}
    eaf.tiers["signs"][1].update({key: (*value, None) for key, value in chain.items()})
    _, sentences = imported(folder, eaf, "--gloss-tier", "signs", "--sentence-tier", "sentence")
    assert summary(sentences) == [(0.1, 2, "A", "B"), (3, 5, "C")]


def test_a_subdivision_with_untimed_slots(folder):
    eaf = document(glosses=[(3000, 5000, "C")])
    eaf.timeslots |= {"ts90": 100, "ts91": None, "ts92": 2000}
    eaf.tiers["gloss"][0].update(a92=("ts91", "ts92", "B", None), a91=("ts90", "ts91", "A", None))
    _, sentences = imported(folder, eaf, *TIERS)
    assert summary(sentences) == [(0.1, 2, "A", "B"), (3, 5, "C")]


@pytest.mark.parametrize(
    ("options", "glosses"), [([], ("THANK-YOU",)), (["--spaces", "split"], ("THANK", "YOU"))]
)
def test_a_value_with_inner_spaces(folder, options, glosses):
    eaf = document([(100, 900, "THANK  YOU"), GLOSSES[2]])
    done, sentences = imported(folder, eaf, *TIERS, *options)
    assert sentences["talk-1"].glosses == glosses
    assert ("became the one gloss THANK-YOU" in done.stderr) == (not options)


@pytest.mark.parametrize(("options", "name"), [([], "my talk"), (["--camera", "SIDE"], "side")])
def test_one_of_several_media_files(folder, video, options, name):
    (folder / "videos").mkdir()
    shutil.copy(video, folder / "videos/side.mp4")
    eaf = document(links=["sound.wav", "my talk.mpg", "side.mp4"])
    done, sentences = imported(folder, eaf, *TIERS, *options)
    assert sentences["talk-1"].video.stem == name
    assert ("took my talk.mp4 for my talk.mpg, side.mp4" in done.stderr) == (not options)


def test_all_that_is_dropped_is_named(folder):
    (folder / "cut.eaf").write_text("<ANNOTATION_DOCUMENT>")
    (folder / "other").mkdir()
    document().to_file(folder / "other/lost.eaf")
    document().to_file(folder / "talk2.eaf")
    glosses = [*GLOSSES, (2200, 2400, "STRAY"), (900, 1000, " "), (7000, 8000, "LATE")]
    eaf = document(glosses, [*SENTENCES, (5200, 5800, "bare"), (7000, 8000, "late")])
    done, sentences = imported(folder, eaf, *TIERS)
    assert sorted(sentences) == ["talk-1", "talk-2"]
    for cause in (
        "cut.eaf: it is not a whole ELAN file",
        "other/lost.eaf: its video was not found (My Talk.MP4)",
        "'STRAY' at 2.20 s: it is in no sentence",
        "gloss at 0.90 s: it is empty",
        "'bare' at 5.20 s: it has no glosses",
        "'late' at 7.00 s: it runs past the end",
        "talk2-1: talk-1 is the same stretch",
    ):
        assert cause in done.stderr


def test_participants_are_kept_to_one_split(folder):
    for number in range(4):
        write_video(folder / f"{number}.mp4", counting(60 + number))
        document(links=[f"{number}.mp4"], signer=f"S{number % 2}").to_file(folder / f"{number}.eaf")
    _, splits = prepare("elan", folder, folder.parent / "corpus", *TIERS)
    assert sorted([s.signer for s in split] for split in splits.values()) == [
        ["S0"] * 4,
        ["S1"] * 4,
    ]


def test_two_annotations_of_one_video_leak_into_no_second_split(folder):
    write_video(folder / "b.mp4", counting(61))
    document(signer="Sa").to_file(folder / "a.eaf")
    document(links=["b.mp4"], signer="Sb").to_file(folder / "b.eaf")
    late = [(start + 200, end + 200, text) for start, end, text in GLOSSES]
    document(late, signer="SA").to_file(folder / "a-again.eaf")
    document(late, links=["b.mp4"], signer="Sa").to_file(folder / "b-again.eaf")
    done, splits = prepare("elan", folder, folder.parent / "corpus", "--gloss-tier", "gloss")
    assert sorted([s.video.name for s in split] for split in splits.values()) == [
        ["b.mp4"],
        ["my talk.mp4"] * 2,
    ]
    assert "it overlaps b, which is in another split" in done.stderr


@pytest.mark.parametrize("again", [shutil.copy, os.symlink])
def test_a_copy_of_a_video_is_that_video(folder, again):
    again(folder / "my talk.mp4", folder / "twin.mp4")
    document(links=["twin.mp4"]).to_file(folder / "twin.eaf")
    done, sentences = imported(folder, document(), *TIERS)
    assert sorted(sentences) == ["talk-1", "talk-2"]
    assert "twin-1: talk-1 is the same stretch" in done.stderr


def test_a_file_that_names_no_signer_is_in_no_split(folder):
    for number, signer in enumerate(["S0", "S1", None]):
        write_video(folder / f"{number}.mp4", counting(60 + number))
        document(links=[f"{number}.mp4"], signer=signer).to_file(folder / f"{number}.eaf")
    done, splits = prepare("elan", folder, folder.parent / "corpus", *TIERS)
    assert sorted(glosses_by_id(splits)) == ["0-1", "0-2", "1-1", "1-2"]
    assert "left out: 2-1: it names no signer" in done.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<HEADER", "<LICENSE>Research only</LICENSE><HEADER"),
        ("</ANNOTATION_DOCUMENT>", '<CONSTRAINT STEREOTYPE="x"/><NEW/></ANNOTATION_DOCUMENT>'),
        ("<ANNOTATION_DOCUMENT[^>]*>", "<ANNOTATION_DOCUMENT>"),
        ("<ANNOTATION_DOCUMENT ", '<ANNOTATION_DOCUMENT xmlns="urn:eaf" '),
        ("<TIME_ORDER>", "<TIME_ORDER><!-- checked -->"),
        (">B<", ">B&#x200b;<"),
    ],
)
def test_what_else_a_file_holds_makes_no_difference(folder, old, new):
    document().to_file(path := folder / "talk.eaf")
    text, count = re.subn(old, new, path.read_text())
    assert count == 1
    path.write_text(text)
    _, splits = prepare("elan", folder, folder.parent / "corpus", *TIERS)
    assert glosses_by_id(splits) == {"talk-1": "A B", "talk-2": "C =D"}


def two_hands(right, left, signers=(None, None)):
    eaf = document(right, signer=signers[0])
    eaf.add_tier("left", part=signers[1])
    for annotation in left:
        eaf.add_annotation("left", *annotation)
    return eaf


@pytest.mark.parametrize(
    ("left", "expected"),
    [
        ([], (0.5, 2, "A", "B")),
        ([(400, 950, "A ")], (0.4, 2, "A", "B")),
        ([(100, 400, "X"), (1100, 2100, "B")], (0.1, 2.1, "X", "A", "B")),
        ([(500, 1000, "X")], (0.5, 2, "A", "X", "B")),
        ([(1950, 2400, "B")], (0.5, 2.4, "A", "B", "B")),
        ([(1000, 1500, "B"), (1500, 2000, "B")], (0.5, 2, "A", "B", "B")),
    ],
)
def test_a_tier_for_each_hand(folder, left, expected):
    eaf = two_hands([(500, 1000, "A"), (1000, 2000, "B"), (5000, 5900, "C")], left)
    _, sentences = imported(folder, eaf, "--gloss-tier", "gloss", "--gloss-tier", "left")
    assert summary(sentences) == [expected, (5, 5.9, "C")]


def test_a_held_sign_is_no_pause(folder):
    eaf = two_hands([(200, 600, "A"), (3000, 3500, "B"), (5000, 5900, "C")], [(100, 2900, "X")])
    tiers = ["--gloss-tier", "gloss", "--gloss-tier", "left"]
    _, sentences = imported(folder, eaf, *tiers, "--pause", 1)
    assert summary(sentences) == [(0.1, 3.5, "X", "A", "B"), (5, 5.9, "C")]


def test_two_signers_tiers_do_not_make_one_sentence(folder):
    eaf = two_hands(GLOSSES, [(100, 900, "X")], signers=("S1", "S2"))
    with pytest.raises(CorpusError, match="its gloss tiers belong to S1 and S2"):
        imported(folder, eaf, *TIERS, "--gloss-tier", "left")
    with pytest.raises(OptionError, match="give one --sentence-tier"):
        imported(folder, eaf, *TIERS, "--sentence-tier", "left")


@pytest.fixture(scope="module")
def result():
    return Recognizer("demo").recognize(SAMPLE)


@pytest.fixture(params=["this release", "0.2.0"])
def recognised(request, folder, result):
    """Our own output, saved again by another program, beside a file that a person made."""
    document().to_file(folder / "talk.eaf")
    by_hand = (folder / "talk.eaf").read_text()
    (folder / "talk.eaf").write_text(by_hand.replace('TIER_ID="gloss"', 'TIER_ID="Glosses"'))
    text = render(result, "eaf", shutil.copy(SAMPLE, folder / "ours.mp4"), folder)
    if request.param == "0.2.0":
        text = re.sub('<PROPERTY NAME="signgloss.digests">.*', "", text)
    (path := folder / "ours.eaf").write_text(re.sub(r'"(ts|a)(\d+)"', r'"\g<1>10\2"', text))
    Eaf(path).to_file(path)
    return path


def test_our_own_output_is_no_label_until_it_is_checked(recognised, tmp_path):
    options = ["--gloss-tier", "Glosses", "--pause", 0.9]
    done, splits = prepare("elan", recognised.parent, tmp_path / "a", *options)
    assert sorted(glosses_by_id(splits)) == ["talk-1", "talk-2"]
    assert "left out: ours.eaf: its glosses are signgloss's own unedited output" in done.stderr
    with pytest.raises(CorpusError, match="own unedited output"):
        prepare("elan", recognised, tmp_path / "b", "--gloss-tier", "Sentences")
    for out, checked in {"c": recognised, "d": recognised.parent}.items():
        _, splits = prepare(
            "elan", recognised.parent, tmp_path / out, *options, "--checked", checked
        )
        assert glosses_by_id(splits)["ours"] == "WAVE CLAP RISE DROP"


def test_our_output_with_a_correction_is_a_label(recognised, tmp_path):
    recognised.write_text(recognised.read_text().replace(">CLAP<", ">PEEK<"))
    _, splits = prepare("elan", recognised.parent, tmp_path / "a", "--gloss-tier", "Glosses")
    assert glosses_by_id(splits)["ours"] == "WAVE PEEK RISE DROP"


@pytest.mark.parametrize(("suffix", "origin"), [("mp4", 0), ("mkv", 0), ("mov", 1000)])
def test_times_are_a_players_where_the_picture_starts_late(folder, suffix, origin):
    with_sound(folder / f"late.{suffix}", counting(60), 10, "libx264", "aac", picture_at=3)
    shown = [(1000, 1500, "UNSEEN"), (4000, 5000, "A"), (8000, 9500, "A")]
    glosses = [(start - origin, end - origin, text) for start, end, text in shown]
    eaf = document(glosses, links=[f"late.{suffix}"], time_origin=origin)
    done, sentences = imported(folder, eaf, "--gloss-tier", "gloss")
    assert [numbers(read(s.video, **dict(s.excerpt))) for _, s in sorted(sentences.items())] == [
        list(range(10, 20)),
        list(range(50, 60)),
    ]
    assert "'UNSEEN' at" in done.stderr
    assert "before the first picture" in done.stderr
    assert '"format": 2' in (folder.parent / "corpus/corpus.json").read_text()


@pytest.mark.parametrize("seed", range(4))
def test_dev_is_a_sentence_that_train_can_teach(folder, seed):
    glosses = [(1000 * at, 1000 * at + 500, gloss) for at, gloss in enumerate("ABA")]
    document(glosses).to_file(folder / "talk.eaf")
    options = ["--gloss-tier", "gloss", "--pause", 0.1, "--seed", seed]
    _, splits = prepare("elan", folder, folder.parent / "corpus", *options)
    assert [sentence.glosses for sentence in splits["dev"]] == [("A",)]
