import shutil

import pytest
from support import counting, glosses_by_id, prepare, read, statistic, write_frames

from signgloss import CorpusError
from signgloss.corpus.info import read_protocol

MULTI = "phoenix2014-release/phoenix-2014-multisigner"
SI5 = "phoenix2014-release/phoenix-2014-signerindependent-SI5"
T = "PHOENIX-2014-T-release-v3/PHOENIX-2014-T"
FRAMES = "features/fullFrame-210x260px"
SPLITS = ("train", "dev", "test")
ROWS = "id|folder|signer|annotation\n{0}1|{0}1/1/*.png|Signer01|NULL  A+B \n{0}2|x|Signer02|C\n"


def lay_out(root, table, texts, inner):
    """Each sentence is a link to the same three frames."""
    (root / "annotations/manual").mkdir(parents=True)
    (root / "frames" / inner).parent.mkdir(exist_ok=True)
    write_frames(root / "frames" / inner, counting(3))
    for split, text in texts.items():
        (root / "annotations/manual" / table.format(split)).write_text(text, encoding="utf-8")
        (root / FRAMES / split).mkdir(parents=True)
        for line in text.splitlines()[1:]:
            (root / FRAMES / split / line.partition("|")[0]).symlink_to(root / "frames")


@pytest.fixture
def release(tmp_path):
    for part, table, mark in ((MULTI, "{}.corpus.csv", "m"), (SI5, "{}.SI5.corpus.csv", "s")):
        lay_out(tmp_path / part, table, {s: ROWS.format(mark + s) for s in SPLITS}, "1")
    return tmp_path


@pytest.mark.parametrize(
    ("kind", "part", "folder", "table", "inner", "counts"),
    [
        ("phoenix2014", MULTI, "2014", "{}.corpus.csv", "1", [5672, 540, 629]),
        ("phoenix2014t", T, "2014t", "PHOENIX-2014-T.{}.corpus.csv", "", [7096, 519, 642]),
    ],
)
def test_the_real_annotations(data, tmp_path, kind, part, folder, table, inner, counts):
    real = data / "phoenix" / folder
    texts = {split: (real / table.format(split)).read_text("utf-8") for split in SPLITS}
    lay_out(tmp_path / part, table, texts, inner)
    done, splits = prepare(kind, tmp_path, tmp_path / "corpus")
    assert [len(splits[split]) for split in SPLITS] == counts
    assert statistic(done, "videos") == [f"{count:,}" for count in counts]
    assert read_protocol(tmp_path / "corpus") == kind
    for split in ("dev", "test"):
        (stm,) = real.glob(f"*-{split}.stm")
        lines = [line.split() for line in stm.read_text("utf-8").splitlines()]
        assert {s.id: list(s.glosses) for s in splits[split]} == {w[0]: w[5:] for w in lines}


@pytest.mark.parametrize(
    ("level", "options", "first"),
    [
        ("", [], "mtrain1"),
        ("phoenix2014-release", [], "mtrain1"),
        (f"{MULTI}/annotations/manual", [], "mtrain1"),
        (f"{MULTI}/{FRAMES}", [], "mtrain1"),
        ("", ["--si5"], "strain1"),
        (SI5, [], "strain1"),
    ],
)
def test_any_level_of_the_release(release, level, options, first):
    done, splits = prepare("phoenix2014", release / level, release / "corpus", *options)
    sentence = splits["train"][0]
    assert (sentence.id, sentence.signer, sentence.glosses) == (first, "Signer01", ("NULL", "A+B"))
    assert len(read(sentence.video, rate=25, fps=sentence.excerpt.fps)) == 3
    assert statistic(done, "frames") == ["6"] * 3
    assert statistic(done, "signers") == ["2"] * 3
    assert statistic(done, "vocabulary") == ["3"] * 3
    assert read_protocol(release / "corpus") == "phoenix2014"
    assert done.stderr.splitlines()[-1].startswith("Next: signgloss train ")


def test_a_missing_sentence_is_named_with_what_it_costs(release):
    (release / MULTI / FRAMES / "test/mtest2").unlink()
    done, splits = prepare("phoenix2014", release, release / "corpus")
    assert "mtest2" not in glosses_by_id(splits)
    assert "left out: mtest2: " in done.stderr
    assert "test has 1 of its 2 sentences" in done.stderr


def test_frames_that_the_reader_would_refuse_are_left_out(release):
    (mixed := release / MULTI / FRAMES / "test/mtest2").unlink()
    (mixed / "1").mkdir(parents=True)
    for name in ("1.png", "2.JPG"):
        (mixed / "1" / name).touch()
    done, splits = prepare("phoenix2014", release, release / "corpus")
    assert "mtest2" not in glosses_by_id(splits)
    assert "mixes PNG and JPEG" in done.stderr


def test_a_wrong_source_names_what_is_missing(release):
    with pytest.raises(CorpusError, match="not an unpacked PHOENIX-2014-T release: it has no anno"):
        prepare("phoenix2014t", release, release / "corpus")
    shutil.rmtree(release / MULTI / "features")
    with pytest.raises(CorpusError, match="has no video"):
        prepare("phoenix2014", release, release / "corpus")
