"""Recognising people's own ELAN files, scoring them, and training on from them."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from pympi import Eaf
from support import SAMPLE, SAMPLE_TEXT, SAMPLES, glosses_by_id, pictures_of, prepare, write_video
from typer.testing import CliRunner

from signgloss import CorpusError, OptionError
from signgloss.cli import app
from signgloss.corpus.manifest import read_manifest
from signgloss.corpus.prepare.elan.unedited import is_unedited
from signgloss.formats.elan.document import Document

SECOND, SECOND_TEXT = SAMPLES / "peek-circle-circle-drop.mp4", "PEEK CIRCLE CIRCLE DROP"
OURS = ["--gloss-tier", "signgloss Glosses", "--sentence-tier", "signgloss Sentences"]
ORDER = ["LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE"]
ORDER += ["CONSTRAINT", "CONTROLLED_VOCABULARY", "EXTERNAL_REF"]
RICH = """<?xml version="1.0" encoding="{encoding}"?>
<!-- Before the root. -->
<ANNOTATION_DOCUMENT AUTHOR="Field team" DATE="2026-01-01T00:00:00Z" VERSION="3.0" xmlns:x="urn:x">
<LICENSE LICENSE_URL="https://example.org">Étude &amp; research</LICENSE>
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/a.wav" RELATIVE_MEDIA_URL="./a.wav" MIME_TYPE="audio/wav"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/a.MP4" RELATIVE_MEDIA_URL="./a.MP4" MIME_TYPE="video/mp4"/>
<LINKED_FILE_DESCRIPTOR LINK_URL="file:///D:/n.txt" RELATIVE_LINK_URL="../n.txt" MIME_TYPE="text"/>
<PROPERTY NAME="lastUsedAnnotationId">40</PROPERTY>
</HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="0"/><!-- Among the slots. -->
<TIME_SLOT TIME_SLOT_ID="ts77"/><TIME_SLOT TIME_SLOT_ID="a41" TIME_VALUE="2000"/></TIME_ORDER>
<TIER TIER_ID="Glosses" LINGUISTIC_TYPE_REF="timed" x:note="one&#10;two">
<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="a41">
<ANNOTATION_VALUE> é&#13;&lt;b&gt; </ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="timed"/><LOCALE LANGUAGE_CODE="fr"/><LANGUAGE LANG_ID="fsl"/>
<CONTROLLED_VOCABULARY CV_ID="cv"/><EXTERNAL_REF EXT_REF_ID="er1" TYPE="ecv" VALUE="x"/>
</ANNOTATION_DOCUMENT>
"""


def run(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def recognize(*arguments, status=0):
    return run("recognize", *arguments, "--model", "demo", status=status)


def said(done):
    return " ".join(done.stderr.split())


def annotated(path, video, origin=None, **tiers):
    eaf = Eaf()
    eaf.remove_tier("default")
    eaf.add_linked_file(f"file:///D:/{video}", f"./{video}", "video/mp4", origin)
    for tier, annotations in tiers.items():
        eaf.add_tier(tier)
        for annotation in annotations:
            eaf.add_annotation(tier, *annotation)
    eaf.to_file(path)
    return path


def on_tier(path, tier="signgloss Glosses"):
    return sorted(each[:3] for each in Eaf(path).get_annotation_data_for_tier(tier))


def text_of(annotations):
    return " ".join(text for *_, text in annotations)


def assert_kept(original, copy):
    """All that the original has, in its order, within a file that keeps the schema's rules."""

    def parsed(path):
        parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
        return ElementTree.parse(path, parser).getroot()

    def content(root):
        for each in root.iter():
            fixed = {name: x for name, x in each.attrib.items() if not name.startswith("RELATIVE")}
            text = each.text if (each.text or "").strip() else ""
            yield each.tag, fixed, each.get("NAME") == "lastUsedAnnotationId" or text

    ours = content(root := parsed(copy))
    assert all(each in ours for each in content(parsed(original)))
    places = [ORDER.index(each.tag) for each in root]
    assert places == sorted(places)
    for names in ("ANNOTATION_ID TIME_SLOT_ID", "TIER_ID", "LINGUISTIC_TYPE_ID", "STEREOTYPE"):
        ids = [e.get(name) for e in root.iter() for name in names.split() if e.get(name)]
        assert len(ids) == len(set(ids))
    times = [int(time) for slot in root.iter("TIME_SLOT") if (time := slot.get("TIME_VALUE"))]
    assert times == sorted(times)


@pytest.fixture
def field(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "field").mkdir()
    shutil.copy(SAMPLE, folder / "a.mp4")
    return folder


@pytest.fixture(scope="module")
def two_sentences(tmp_path_factory):
    """A video, and the millisecond at which each sentence ends."""
    first, second = pictures_of(SAMPLE), pictures_of(SECOND)
    assert np.shape(first[0]) == np.shape(second[0])
    path = write_video(tmp_path_factory.mktemp("two") / "two.mp4", first + second)
    return path, 100 * len(first), 100 * len(first + second)


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_the_copy_has_our_tiers_and_all_that_the_original_has(field, encoding):
    (original := field / "talk.eaf").write_bytes(
        raw := RICH.format(encoding=encoding).encode(encoding)
    )
    assert "'signgloss Glosses'" in said(recognize(original, "--out", "out"))
    assert original.read_bytes() == raw
    assert_kept(original, copy := field.parent / "out/talk.eaf")
    document = Document(copy)
    assert text_of(document.annotations("signgloss Glosses")) == SAMPLE_TEXT
    assert [link.urls[0] for link in document.links] == ["../field/a.wav", "../field/a.mp4"]
    text = copy.read_text()
    assert 'RELATIVE_LINK_URL="../n.txt"' in text
    assert "<!-- Before the root. -->" in text
    assert f'ANNOTATION_ID="a{document.properties["lastUsedAnnotationId"]}"' in text


def test_real_files_survive_the_round_trip(data, tmp_path):
    originals = sorted([*(data / "elan").glob("*.eaf"), *(data / "faults").glob("*.eaf")])
    assert len(originals) == 14
    recognize(data / "elan", *originals[10:], "--format", "eaf", "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*.eaf")) == sorted(p.name for p in originals)
    for original in originals:
        assert_kept(original, tmp_path / original.name)
    assert text_of(Document(tmp_path / "license.eaf").annotations("signgloss Glosses"))


def test_a_copy_can_go_through_again_and_neither_pass_counts_as_labels(field):
    annotated(field / "a.eaf", "a.mp4", Glosses=[(0, 900, "WAVE")])
    recognize(field, "--format", "eaf", "--out", "once")
    assert "'signgloss-2 Glosses'" in said(recognize("once", "--out", "twice"))
    assert_kept("once/a.eaf", "twice/a.eaf")
    # As ELAN does on saving, another program writes the file anew.
    (eaf := Eaf("twice/a.eaf")).to_file(saved := field.parent / "twice/saved.eaf")
    tiers = ["Glosses", "signgloss Glosses", "signgloss-2 Glosses", "signgloss Sentences"]
    assert [is_unedited(Document(saved), tier) for tier in tiers] == [False, True, True, True]
    with pytest.raises(CorpusError, match="unedited output"):
        prepare("elan", "twice", field.parent / "corpus", *OURS)
    eaf.add_annotation("signgloss Glosses", 9000, 9100, "PEEK")
    eaf.to_file(saved)
    assert not is_unedited(Document(saved), "signgloss Glosses")


def test_in_a_folder_elan_files_stand_in_for_their_videos(field):
    shutil.copy(SECOND, field / "b.mp4")
    annotated(field / "talk.eaf", "a.mp4")
    command = [field, "--format", "eaf", "--out", field / "out"]
    recognize(*command)
    assert "2 skipped" in said(recognize(*command))
    assert {path.name for path in field.glob("out/**/*.eaf")} == {"talk.eaf", "b.eaf"}
    lines = recognize(field, "--format", "json").stdout.splitlines()
    assert [json.loads(line)["video"][-5:] for line in lines] == ["a.mp4", "b.mp4"]

    annotated(field / "talk.eaf", "a.mp4", notes=[(0, 900, "new")])
    assert "the ELAN file or its video has changed" in said(recognize(*command, status=1))


def test_a_wrong_file_is_named_and_the_original_is_never_replaced(field):
    original = annotated(field / "a.eaf", "a.mp4", notes=[]).read_bytes()
    (field / "cut.eaf").write_bytes(original[:300])
    annotated(field / "lost.eaf", "gone.mp4")
    errors = said(recognize(field, "--within", "notes", "--out", "out", status=1))
    for cause in ("tier 'notes' is empty", "not a whole ELAN file", "not found (gone.mp4)"):
        assert cause in errors
    assert "its tiers are 'notes'" in said(recognize(field / "a.eaf", "--within", "x", status=1))
    done = recognize(field / "a.eaf", "--out", field, "--accept-existing", status=1)
    assert "give another --out" in said(done)
    assert (field / "a.eaf").read_bytes() == original
    with pytest.raises(OptionError, match="--within"):
        recognize(field / "a.eaf", "--align")


def test_times_count_from_the_origin_of_a_video_that_lies_elsewhere(field, two_sentences):
    video, first, both = two_sentences
    eaf = annotated(field / "t.eaf", "two.mp4", origin=first)
    recognize(eaf, "--media", video.parent, "--out", "out")
    glosses = on_tier("out/t.eaf")
    assert text_of(glosses) == SECOND_TEXT
    assert 0 <= glosses[0][0] < glosses[-1][1] <= both - first
    assert (field.parent / "out" / Document(field.parent / "out/t.eaf").links[0].urls[0]).samefile(
        video
    )


def test_it_works_within_annotations_and_times_what_is_written(field, two_sentences):
    video, first, both = two_sentences
    shutil.copy(video, field)
    turns = [(0, first, SAMPLE_TEXT), (first, both, "PEEK RISE"), (both + 900, both + 999, "WAVE")]
    eaf = annotated(field / "t.eaf", "two.mp4", turns=turns, odd=[turns[0], (first, both, "HI")])
    assert "left out: " in said(recognize(eaf, "--within", "turns", "--out", "out", status=1))
    free = on_tier("out/t.eaf")
    assert text_of(each for each in free if each[1] <= first) == SAMPLE_TEXT
    assert text_of(each for each in free if each[0] >= first) == SECOND_TEXT

    align = [eaf, "--within", "turns", "--align", "--out"]
    assert "align was None and is now True" in said(recognize(*align, "out", status=1))
    recognize(*align, "timed", status=1)
    timed = on_tier("timed/t.eaf")
    assert (timed[:4], text_of(timed[4:])) == (free[:4], "PEEK RISE")
    doubts = ["uncertain" in text for *_, text in on_tier("timed/t.eaf", "signgloss Confidence")]
    assert doubts == [False, True]
    assert not is_unedited(Document(field.parent / "timed/t.eaf"), "turns")
    assert "does not know HI" in said(recognize(eaf, "--within", "odd", "--align", status=1))


def figures(*arguments):
    found = json.loads(run("score", *arguments, "--json").stdout)
    return [found[name] for name in ("sentences", "words", "substitutions", "insertions")]


def test_score_reads_elan_files_on_either_side(field):
    signs = [(0, 1400, "WAVE"), (1400, 2400, "PEEK"), (2400, 3300, "RISE")]
    turns = [(0, 2400, ""), (2400, 4800, "")]
    truth = annotated(field / "truth.eaf", "a.mp4", right=signs, left=signs[:1], turns=turns)
    hands = ["--gloss-tier", "right", "--gloss-tier", "left"]
    for form in ("eaf", "ctm", "json"):
        recognize(truth, "--format", form, "--out", form)
        assert figures(truth, f"{form}/truth.{form}", *hands) == [1, 3, 1, 1]
    for heard in ("eaf", "ctm/truth.ctm"):
        assert figures(field, heard, *hands, "--sentence-tier", "turns") == [2, 3, 1, 1]
    (field / "m.csv").write_text(f"video,glosses\na.mp4,{SAMPLE_TEXT}\n")
    assert figures(field / "m.csv", "eaf") == [1, 4, 0, 0]
    (field / "a.mp4").unlink()
    assert figures("eaf", "eaf", *hands) == figures(truth, "eaf", *hands) == [1, 3, 1, 1]
    assert "unedited output" in said(run("score", "eaf", "eaf", *OURS))
    with pytest.raises(CorpusError, match=r"--gloss-tier; its tiers are 'right'"):
        figures(truth, "eaf")


def test_corrections_join_the_train_split_of_an_earlier_corpus(field, corpus):
    earlier = {split: read_manifest(corpus / f"{split}.csv") for split in ("train", "dev", "test")}
    annotated(field / "a.eaf", "a.mp4", Glosses=[(0, 1400, "WAVE"), (1400, 2400, "NEW")])
    shutil.copy(earlier["dev"][0].video, field / "leak.mp4")
    annotated(field / "leak.eaf", "leak.mp4", Glosses=[(0, 1400, "WAVE")])
    options = ["--gloss-tier", "Glosses", "--add-to"]
    done, splits = prepare("elan", field, second := field.parent / "second", *options, corpus)
    assert f"overlaps {earlier['dev'][0].id} in dev" in said(done)
    assert glosses_by_id(splits) == glosses_by_id(earlier) | {"a": "WAVE NEW"}
    for split, sentences in earlier.items():
        kept = [each.video.resolve() for each in splits[split] if each.id != "a"]
        assert kept == [each.video.resolve() for each in sentences]
    assert splits["train"][-1].id == "a"

    annotated(field / "a.eaf", "a.mp4", Glosses=[(0, 1400, "WAVE"), (1400, 2400, "CLAP")])
    _, splits = prepare("elan", field, field.parent / "third", *options, second)
    assert glosses_by_id(splits) == glosses_by_id(earlier) | {"a": "WAVE CLAP"}
