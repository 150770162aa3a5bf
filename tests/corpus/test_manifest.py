import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signgloss import CorpusError
from signgloss.corpus.glosses import words
from signgloss.corpus.manifest import read_manifest
from signgloss.corpus.spreadsheet import write_table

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
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        "sep=|\n" + CLEAN.replace(",", "|").replace("NULL A+B", '"NULL A+B"'),
        "Clips, May; checked, twice\nSaved:;01/02/2024\n\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\nclips/b", "\n\ufeffvideo,glosses\nclips/b"),
        CLEAN.replace("A+B", "\u200eA\u00ad+B\u200b \u2060").replace("glosses", "glosses\u200b"),
        ",video,glosses,,\n0,clips/a.mp4,NULL A+B 妈妈 CAFÉ,,\n1,clips/b.mp4,,,\n",
        CLEAN.replace("É", "E\u0301").replace(" ", " \u00a0"),
    ],
)
def test_reads_the_same_however_it_was_saved(tmp_path, text):
    assert [(s.video, s.glosses) for s in manifest(tmp_path, text)] == [
        (tmp_path / "clips/a.mp4", ("NULL", "A+B", "妈妈", "CAFÉ")),
        (tmp_path / "clips/b.mp4", ()),
    ]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_spreadsheets_unicode_text(tmp_path, encoding):
    text = "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n")
    assert manifest(tmp_path, text, encoding) == manifest(tmp_path, CLEAN)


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
        ('video,glosses,signer\na,"A\nb,B\nc,C\n', "utf-8", "row 2: .* quote left open"),
        ('video,glosses,signer\na,A\nb,B,"s\nc,C', "utf-8", "row 3: .* quote left open"),
        ('video,glosses\na,"A\nb,"B\n', "utf-8", "row 2: .* quote left open"),
        ("video,glosses\na,A\nglosses,video\nB,b\n", "utf-8", "row 3: a second header differs"),
        ("video;glosses;start\na;A;1:05\n", "utf-8", "row 2: start: .* number, not '1:05'"),
        ("video;glosses;start\na;A;1,250\n", "utf-8", "row 2: .* ambiguous; write 1.250 or 1250"),
        ("video;glosses;start\na;A;1,5\nb;B;1.250\n", "utf-8", "row 3: .* write 1,250 or 1250"),
        ("video,glosses\na,A\0\n", "utf-8", "row 2: .* invisible character"),
        ("a.mp4,A\nvideo,glosses\nw.mp4,B\n", "utf-8", "row 1: a sentence stands above"),
        ("id,video,glosses\nÉ,a,A\nE\u0301,b,B\n", "utf-8", "row 3: id 'É' is already used"),
        ("video,glosses\na,CAFÉ\n", "cp1252", "not UTF-8"),
    ],
)
def test_an_unusable_file_names_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(CorpusError, match=cause):
        manifest(tmp_path, text, encoding)


def test_decimal_commas_are_read_when_one_number_settles_it(tmp_path):
    sentences = manifest(tmp_path, "video;glosses;start;end;fps\na;A;0,5;1,250;29,97\n")
    assert [(s.excerpt.start, s.excerpt.end, s.excerpt.fps) for s in sentences] == [
        (0.5, 1.25, 29.97)
    ]


@pytest.mark.parametrize(
    ("on_disk", "written"),
    [("é/é.mp4", "e\u0301/e\u0301.mp4"), ("e\u0301/é.mp4", "é/é.mp4"), ("c/a.mp4", "C\\A.MP4")],
)
def test_a_video_is_found_under_another_systems_spelling(tmp_path, on_disk, written):
    (tmp_path / on_disk).parent.mkdir()
    (tmp_path / on_disk).touch()
    (sentence,) = manifest(tmp_path, f"video,glosses\n{written},A\n")
    assert sentence.video.samefile(tmp_path / on_disk)


@pytest.mark.parametrize("number", ["1,500.5", "1.500,5", "1\u00a0500,5"])
def test_grouped_thousands_before_a_fraction(tmp_path, number):
    (sentence,) = manifest(tmp_path, f"video;glosses;start\na;A;{number}\n")
    assert sentence.excerpt.start == 1500.5


def test_a_path_that_fits_two_files_is_refused(tmp_path):
    for name in ("ab.mp4", "AB.mp4"):
        (tmp_path / name).touch()
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this file system ignores case")
    with pytest.raises(CorpusError, match=r"row 2: .* could be 'AB.mp4' or 'ab.mp4'"):
        manifest(tmp_path, "video,glosses\n.\\Ab.mp4,A\n")


def test_a_windows_drive_is_named_as_the_cause(tmp_path):
    (sentence,) = manifest(tmp_path, "video,glosses\nD:\\clips\\a.mp4,A\n")
    assert "without a Windows drive" in sentence.blame("no such file")


def test_an_apostrophe_of_the_users_own_stays(tmp_path):
    (sentence,) = manifest(tmp_path, "id,video,glosses\n'=1,a,'+A 'TIS\n")
    assert (sentence.id, sentence.glosses) == ("'=1", ("'+A", "'TIS"))


WORD = st.text("=+-@'\",;|1A妈é", min_size=1, max_size=4)


@given(st.dictionaries(WORD, st.lists(WORD, max_size=3), min_size=1, max_size=4))
def test_what_we_write_holds_no_formula_and_reads_back_intact(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [{"id": k, "video": k, "signer": k, "glosses": " ".join(v)} for k, v in labels.items()]
    write_table(path, rows)
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not [c for row in csv.reader(file) for c in row if c.startswith(tuple("=+-@"))]
    assert [(s.id, s.video.name, s.signer, s.glosses) for s in read_manifest(path)] == [
        (name, name, name, tuple(glosses)) for name, glosses in labels.items()
    ]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Start (s),End (s)", "1.5,4.7"),
        ("start_time,endTime", "1.5,4.7"),
        ("t_start,Stop [sec]", "1.5,4.7"),
        ("Begin Time - ss.msec,End Time - ss.msec,Duration - ss.msec", "1.5,4.7,3.2"),
        ("start_ms,End (milliseconds)", "1500,4700"),
        ("start,start\u200b,end\u00a0(s)", ",1.5,4.7"),
        ("start,end,start_frame,end_frame", "1.5,4.7,15,47"),
    ],
)
def test_times_are_read_under_their_other_headings(tmp_path, headings, cells):
    (sentence,) = manifest(tmp_path, f"video,{headings},glosses\na,{cells},A\n")
    assert (sentence.excerpt.start, sentence.excerpt.end) == (1.5, 4.7)


def test_other_columns_under_other_headings(tmp_path):
    text = 'video,Signer ID,Frame rate,"Crop (x,y,w,h)",glosses\na,s1,30,"1,2,3,4",A\n'
    (sentence,) = manifest(tmp_path, text)
    assert (sentence.signer, sentence.excerpt.fps, sentence.excerpt.crop) == (
        "s1",
        30,
        (1, 2, 3, 4),
    )


def test_columns_that_only_look_like_times_are_passed_over(tmp_path):
    text = "video,gender,duration,start date,from,glosses\na,1,3.5,01.02.2024,Bonn,A\n"
    (sentence,) = manifest(tmp_path, text)
    assert sentence.excerpt.model_dump(exclude_defaults=True) == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video,start_frame,end_frame,glosses\na,0,47,A", "'start_frame' would not be read"),
        ("video,onset,offset,glosses\na,0,4,A", "'onset' would not be read.* name it start"),
        ("video,start,Duration (s),glosses\na,1,4,A", "'duration .s.' would not .* name it end"),
        ("video,crop_x,crop_y,glosses\na,1,4,A", "'crop_x' would not be read"),
        ("video,von,bis,glosses\na,0,4,A\na,4,9,B", "columns 'von', 'bis' hold times"),
        ("video,glosses,,,\na,A,B,C,", "row 2: 'B' is in a column with no name"),
        ("video,glosses,signer,\na,A,B,s1", "row 2: 's1' is in a column with no name"),
        ("video,glosses,Unnamed: 2\na,A,B", "row 2: 'B' is in a column with no name"),
        ("video,glosses,Gloss 2\na,A,B", "row 2: 'B' is in a column with no name"),
    ],
)
def test_cells_that_may_matter_are_not_dropped(tmp_path, text, cause):
    with pytest.raises(CorpusError, match=cause):
        manifest(tmp_path, text)


@pytest.mark.parametrize(
    "gloss",
    [
        "\u0645\u06cc\u200c\u0631\u0648\u0645",  # Persian
        "\u0915\u094d\u200d\u0937",  # Devanagari
        "\u0d05\u0d35\u0d28\u0d4d\u200d",  # Malayalam, ending in a joiner
        "\u0dc1\u0dca\u200d\u0dbb\u0dd3",  # Sinhala
        "\U0001f469\U0001f3fd\u200d\u2695\ufe0f",
        "\u2764\ufe0f\u200d\U0001f525",
        "1\ufe0f\u20e3",
        "\U0001f3f4\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
        "\u845b\U000e0100",
    ],
)
def test_a_script_keeps_the_joiners_that_it_needs(gloss):
    assert words(f"\u200c{gloss}\u200b\u200f A\u200d\u200cB\ufe0f É\u200d") == (gloss, "AB", "É")


@given(st.text("Aé \u200b\u200c\u200d\ufe0f\u0645\u0915\u094d\u2764"))
def test_a_clean_gloss_stays_as_it_is(text):
    assert words(" ".join(words(text))) == words(text)
