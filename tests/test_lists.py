"""Phrases and vocabularies, in every interface."""

import json
from itertools import islice, product

import httpx
import pytest
from support import SAMPLE, SAMPLE_TEXT, pictures_of, post
from typer.testing import CliRunner

from signgloss import Client, OptionError, Result, SignglossError
from signgloss.cli import app
from signgloss.evaluation.system import System
from signgloss.options import MAX_LIST_BYTES, Options

MENU = [SAMPLE_TEXT, "WAVE CLAP", "PEEK CIRCLE"]
VIDEO = SAMPLE.read_bytes()


@pytest.fixture(scope="module")
def many(demo):
    return [*map(" ".join, islice(product(demo.info.glosses, repeat=5), 9999)), SAMPLE_TEXT]


@pytest.fixture(scope="module")
def frames():
    return [(at / 10, picture) for at, picture in enumerate(pictures_of(SAMPLE))]


def test_a_listed_phrase_has_the_times_and_score_that_it_has_without_a_list(demo):
    free, listed = demo.recognize(SAMPLE, alpha=0, beta=0), demo.recognize(SAMPLE, phrases=MENU)
    assert {each.text for each in listed.candidates} == {"", *MENU}
    assert (listed.text, listed.uncertain) == (SAMPLE_TEXT, False)
    ours, theirs = listed.candidates[0], free.candidates[0]
    assert ours.score == pytest.approx(theirs.score, abs=1e-3)
    assert [(g.start, g.end) for g in ours.glosses] == [(g.start, g.end) for g in theirs.glosses]


@pytest.mark.parametrize(
    "allowed",
    [
        {"phrases": ["PEEK CIRCLE"]},
        {"phrases": ["WAVE CLAP", "RISE DROP"]},
        {"phrases": [f"{SAMPLE_TEXT} PEEK"]},
        {"vocabulary": "PEEK CIRCLE"},
    ],
)
def test_video_that_fits_nothing_is_empty_or_uncertain(demo, frames, allowed):
    result = demo.recognize(SAMPLE, **allowed)
    assert result.uncertain
    assert result.candidates[0].confidence < 0.5
    assert all(update.uncertain for update in demo.stream(frames, **allowed) if update.final)


def test_a_vocabulary_bars_the_other_glosses(demo):
    result = demo.recognize(SAMPLE, vocabulary="WAVE RISE", top_k=20)
    assert {g.gloss for each in result.candidates for g in each.glosses} == {"WAVE", "RISE"}
    assert result == demo.recognize(SAMPLE, vocabulary=["RISE", "WAVE\u200b"], top_k=20)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"phrases": ["WAVE HELLO", "clap"]}, r"phrases: .* not know HELLO, clap \(it has CLAP\)"),
        ({"vocabulary": "WAVE HELLO"}, "vocabulary: .* not know HELLO"),
        ({"phrases": []}, "empty"),
        ({"vocabulary": " "}, "empty"),
        ({"phrases": ["WAVE"], "vocabulary": "WAVE"}, "not both"),
        ({"phrases": ["WAVE " * (MAX_LIST_BYTES // 5 + 1)]}, "2,000,000 bytes"),
    ],
)
def test_a_wrong_list_is_an_error_that_names_the_cause(demo, url, options, cause):
    for recognizer in (demo, Client(url, "demo")):
        with pytest.raises(OptionError, match=cause):
            recognizer.recognize(SAMPLE, **options)
        with pytest.raises(OptionError, match=cause):
            list(recognizer.stream([], **options))


def test_http_takes_a_list_in_the_query_or_the_form(demo, url):
    expected, lines = demo.recognize(SAMPLE, phrases=MENU), "\r\n".join(MENU)
    query = str(httpx.QueryParams(model="demo", phrase=MENU))
    for answer in (
        post(url, query, content=VIDEO),
        post(url, files={"video": VIDEO}, data={"phrase": lines}),
        post(url, files={"video": VIDEO, "phrases": lines.encode("utf-8-sig")}),
    ):
        assert Result.model_validate_json(answer.content) == expected
    answer = post(url, "model=demo&vocabulary=WAVE+RISE", content=VIDEO)
    assert Result(**answer.json()) == demo.recognize(SAMPLE, vocabulary="WAVE RISE")


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"data": {"phrase": ["WAVE"] * 20}}, "an item a line"),
        ({"data": {"phrase": "WAVE\n" * MAX_LIST_BYTES}}, "2,000,000 bytes"),
        ({"data": {"phrase": ""}}, "empty"),
        ({"files": {"video": VIDEO, "phrase": b"WAVE\n" * MAX_LIST_BYTES}}, "2,000,000 bytes"),
        ({"files": {"video": VIDEO, "phrase": b"\xff"}}, "UTF-8"),
    ],
)
def test_a_wrong_form_is_refused(url, form, cause):
    answer = post(url, **{"files": {"video": VIDEO}, **form})
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]


@pytest.mark.filterwarnings("ignore:frames come faster")
def test_the_client_sends_ten_thousand_phrases(demo, url, many, frames):
    with Client(url, "demo") as client:
        result = client.recognize(SAMPLE, phrases=many)
        assert result.text == SAMPLE_TEXT
        assert result == demo.recognize(SAMPLE, phrases=many)
        *_, last = client.stream(frames, phrases=many)
    assert " ".join(each.gloss for each in last.final) == SAMPLE_TEXT
    assert not last.uncertain


def test_what_is_saved_of_a_list_is_short_and_ignores_its_order(demo, many):
    system = System.of(demo, Options(phrases=many))
    assert len(system.model_dump_json()) < 500
    assert not system.changes(System.of(demo, Options(phrases=many[::-1])))
    assert "phrases was" in system.changes(System.of(demo, Options(phrases=["WAVE", *many[1:]])))


def run(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def test_saved_results_notice_a_changed_list(tmp_path):
    (menu := tmp_path / "menu.txt").write_text("\n".join(MENU[1:]))
    (manifest := tmp_path / "m.csv").write_text(f"video,glosses\n{SAMPLE},WAVE CLAP\n")
    options = ["--model", "demo", "--phrases", menu]
    recognize = ["recognize", SAMPLE, *options, "--out", tmp_path / "out"]
    evaluate = ["evaluate", manifest, *options, "--results", tmp_path / "r.jsonl", "--json"]
    run(*recognize)
    assert json.loads(run(*evaluate).stdout)["wer"] == 0
    menu.write_text("\n".join(MENU))
    assert "phrases was a list of 2" in " ".join(run(*recognize, status=1).stderr.split())
    with pytest.raises(SignglossError, match="phrases was a list of 2"):
        run(*evaluate)
    menu.write_text("WAVE HELLO")
    with pytest.raises(OptionError, match="not know HELLO"):
        run("evaluate", manifest, *options)
