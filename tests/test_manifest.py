import pytest

from signgloss import CorpusError
from signgloss.corpus.manifest import read_manifest

CLEAN = "video,glosses\nclips/a.mp4,NULL A+B 妈妈 CAFÉ\nclips/b.mp4,\n"


def manifest(tmp_path, text, encoding="utf-8"):
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    return read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("video,glosses", " Video , GLOSSES ,"),
        "\n" + CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("É", "E\u0301").replace(" ", " \u00a0"),
    ],
)
def test_reads_the_same_however_it_was_saved(tmp_path, text):
    assert [(s.video, s.glosses) for s in manifest(tmp_path, text)] == [
        (tmp_path / "clips/a.mp4", ("NULL", "A+B", "妈妈", "CAFÉ")),
        (tmp_path / "clips/b.mp4", ()),
    ]


def test_optional_columns(tmp_path):
    text = 'id,video,signer,start,end,crop,fps,glosses\nx,a,s1,1.5,3,"1,2,30,40",25,A\n'
    (sentence,) = manifest(tmp_path, text)
    assert (sentence.id, sentence.signer) == ("x", "s1")
    assert dict(sentence.excerpt) == {"start": 1.5, "end": 3, "crop": (1, 2, 30, 40), "fps": 25}


def test_every_wrong_row_is_listed(tmp_path):
    rows = ["id,video,glosses,start,end", "1,a,A", "1,b,A", "2,,A", "3,c", "4,d,A,2,1", "5,e,A,,,7"]
    with pytest.raises(CorpusError) as raised:
        manifest(tmp_path, "\n".join(rows))
    causes = ["already used in row 2", "video cell", "ends before", "after start", "more cells"]
    lines = str(raised.value).splitlines()
    for row, (line, cause) in enumerate(zip(lines, causes, strict=True), 3):
        assert f"m.csv, row {row}: " in line
        assert cause in line


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("video,label\na,A\n", "utf-8", "no glosses column"),
        ("video,glosses,glosses\na,A,B\n", "utf-8", "more than one glosses"),
        ("video,glosses\n", "utf-8", "no sentences"),
        ('video,glosses\na,"A\nb,B\n', "utf-8", "quote left open"),
        ('video,glosses,signer\na,A,"s\nb,B,s\n', "utf-8", "quote left open"),
        ("video;glosses;start\na;A;1,5\n", "utf-8", "start: .* number, not '1,5'"),
        ("video,glosses\na,CAFÉ\n", "cp1252", "not UTF-8"),
    ],
)
def test_an_unusable_file_names_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(CorpusError, match=cause):
        manifest(tmp_path, text, encoding)
