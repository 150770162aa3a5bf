"""Each format is read back by something that did not write it: FFmpeg, pympi or the scorer."""

import html
import io
import json
import re
from itertools import pairwise
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import av
import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pympi import Eaf
from support import SAMPLE, SAMPLE_TEXT, post

from signgloss import Candidate, Gloss, ModelId, Result, Segment
from signgloss.cli.recognize.output import result_text
from signgloss.formats import render
from signgloss.formats.nist import read_ctm

ODD = ["<b>", "-->", "&amp;", r"{\an8}", ";;", "NULL", "妈妈", "7", "NOTE", "]]>", r"A\NB", "</i>"]
GLOSSES = st.one_of(
    st.sampled_from(ODD),
    st.text("<>/&;#{}\\-bN1:", min_size=1, max_size=8).filter(lambda gloss: gloss != "{"),
    st.text(st.characters(categories=["Lu", "Ll", "Nd"], max_codepoint=0x17F), min_size=1),
)
GAPS = st.sampled_from([-0.1, 0, 0, 0, 0.0004, 0.3, 1.5, 4000])
LENGTHS = st.sampled_from([0, 0.0004, 0.2, 0.9, 3, 20])
SIGNS = st.lists(st.tuples(GLOSSES, GAPS, LENGTHS), min_size=1, max_size=12)
NAMES = st.text(st.sampled_from(" \t\n\x01;%#?[&<\"'\\éa妈\udcff"), min_size=1, max_size=8)


def candidate(glosses):
    text = " ".join(gloss.gloss for gloss in glosses)
    return Candidate(text=text, score=-1, confidence=0.5, glosses=glosses)


def result_of(*sentences, doubted=()):
    """A sentence is a list of (gloss, seconds since the last one, seconds that it lasts)."""
    segments, end = [], 1
    for number, signs in enumerate(sentences):
        glosses = []
        for gloss, gap, length in signs:
            start = max(0, end + gap)
            end = start + length
            glosses.append(Gloss(gloss=gloss, start=start, end=end, confidence=0.9))
        ranked = [candidate(glosses), candidate(glosses[1:])]
        times = {"start": glosses[0].start, "end": end}
        segments.append(Segment(**times, uncertain=number in doubted, candidates=ranked))
    return Result(
        model=ModelId(name="a --> b\n\nc", version="1234abcd"),
        duration=end,
        region=(0, 0, 8, 8),
        uncertain=bool(doubted),
        candidates=[candidate([g for s in segments for g in s.candidates[0].glosses])],
        segments=segments,
    )


def steady(text, gap=0):
    """Half a second a gloss, after a pause of `gap`."""
    return [(gloss, 0 if at else gap, 0.5) for at, gloss in enumerate(text.split())]


RESULTS = st.builds(
    lambda sentences, doubted: result_of(*sentences, doubted=doubted),
    st.lists(SIGNS, min_size=1, max_size=3),
    st.sampled_from([(), (0,)]),
)
ALL_ODD = result_of(steady(" ".join(ODD)), *(steady(gloss) for gloss in ODD))


def shown(result, form):
    """Each cue's start and end in milliseconds, and the lines that a player draws."""
    data = io.BytesIO(render(result, form, Path("a.mp4")).encode())
    with av.open(data, format={"vtt": "webvtt", "srt": "srt"}[form]) as container:
        cues = []
        for packet in (packet for packet in container.demux() if packet.size):
            if form == "vtt":
                text = html.unescape(re.sub("<[^>]*>?", "", bytes(packet).decode()))
            else:
                styled = packet.decode()[0].ass.decode().split(",", 8)[8]
                text = re.sub(r"\{.*?\}|\\[hn]", "", styled).replace(r"\N", "\n")
                text = text.translate(str.maketrans("\u2774\u2775", "{}", "\u2060"))
            cues.append((packet.pts, packet.pts + packet.duration, text.splitlines()))
    return cues


@pytest.mark.parametrize("form", ["vtt", "srt"])
@given(result=RESULTS)
@example(result=ALL_ODD)
def test_subtitles_are_readable_and_every_gloss_stays_text(form, result):
    cues = shown(result, form)
    lines = [line for _, _, lines in cues for line in lines]
    assert " ".join(lines).replace("[uncertain]", "").split() == result.text.split()
    assert all(len(line) <= 42 or " " not in line for line in lines)
    assert all(0 < end - start <= 7000 and len(lines) <= 2 for start, end, lines in cues)
    for (start, end, _), (following, _, _) in pairwise(cues):
        assert min(start + 1000, following) <= end <= following


@pytest.mark.parametrize("form", ["vtt", "srt"])
def test_cues_end_at_sentences_and_pauses_and_show_doubt(form):
    paused = steady("C D E") + steady("F", gap=10)
    assert shown(result_of(steady("A B"), paused, steady("G", 3600), doubted=[1]), form) == [
        (1000, 2000, ["A B"]),
        (2000, 3500, ["[uncertain] C D E"]),
        (13500, 14500, ["[uncertain] F"]),
        (3614000, 3615000, ["G"]),
    ]
    wide = shown(result_of(steady("妈妈妈妈 " * 5)), form)
    assert [len(line.split()) for line in wide[0][2]] == [4, 1]


@pytest.mark.parametrize("form", ["vtt", "srt", "eaf", "ctm"])
def test_a_result_without_segments_keeps_its_glosses_and_doubt(form):
    result = result_of(steady("WAVE"), doubted=[0]).model_copy(update={"segments": []})
    text = render(result, form, Path("a.mp4"))
    assert "WAVE" in text
    assert "uncertain" in text


@given(result=RESULTS, name=NAMES)
@example(result=ALL_ODD, name="50% a%20b")
def test_eaf_has_sound_tiers_and_links_to_the_video(tmp_path_factory, result, name):
    video = PurePosixPath(f"/films/{name}.mp4")
    text = render(result, "eaf", video, PurePosixPath("/notes"))
    (path := tmp_path_factory.getbasetemp() / "a.eaf").write_text(text, "utf-8")
    eaf = Eaf(path)
    tiers = {name: eaf.get_annotation_data_for_tier(name) for name in eaf.get_tier_names()}
    assert [gloss for _, _, gloss in tiers["Glosses"]] == result.text.split()
    assert [text for _, _, text in tiers["Sentences"]] == [s.text for s in result.segments]
    others = [segment.candidates[1].text or "(no signing)" for segment in result.segments]
    assert [found[2] for found in tiers["Alternative 1"]] == others
    doubts = ["uncertain" in found[2] for found in tiers["Confidence"]]
    assert doubts == [segment.uncertain for segment in result.segments]
    for found in tiers.values():
        assert all(0 <= start < end for start, end, *_ in found)
        assert all(first[1] <= second[0] for first, second in pairwise(found))
    ids = re.findall(r'ANNOTATION_ID="a(\d+)"', text)
    assert len(set(ids)) == len(ids) == int(dict(eaf.properties)["lastUsedAnnotationId"])
    (link,) = eaf.media_descriptors
    urls = [urlsplit(link[key]).path for key in ("MEDIA_URL", "RELATIVE_MEDIA_URL")]
    assert [unquote(url, errors="surrogateescape") for url in urls] == [str(video), f"..{video}"]


@given(result=RESULTS, name=NAMES)
@example(result=ALL_ODD, name=";; a")
def test_the_scorer_reads_ctm(result, name):
    text = render(result, "ctm", PurePosixPath(f"{name}.mp4")).encode().decode()
    (transcript,) = read_ctm(Path("a.ctm"), text)
    assert transcript.candidates == (tuple(result.text.split()),)
    assert ("uncertain" in text) == result.uncertain


def test_no_signing_gives_files_that_hold_nothing():
    vtt, srt, eaf, ctm = (
        render(result_of(), form, Path("a.mp4")) for form in ("vtt", "srt", "eaf", "ctm")
    )
    assert vtt.startswith("WEBVTT\n")
    assert ("-->" in vtt, srt, read_ctm(Path("a.ctm"), ctm)) == (False, "", [])
    tiers = ElementTree.fromstring(eaf).findall("TIER")
    assert {tier.get("TIER_ID"): len(tier) for tier in tiers} == {"Sentences": 0, "Glosses": 0}


def test_text_shows_a_long_video_by_segment():
    text = result_text("a.mp4", result_of(steady("A B"), steady("C", gap=5), doubted=[1]))
    assert text.startswith("a.mp4: 2 segments in 7.5 s")
    assert "\n  1.00 to 2.00 s: A B\n" in text
    assert "\n  7.00 to 7.50 s: C (uncertain: a sign may be wrong or missed)\n" in text
    assert "A B C" not in text


def convert(url, body, **query):
    return httpx.post(f"{url}/v1/convert", params=query, content=body, timeout=60)


def test_http_answers_in_each_format_and_converts_to_the_same(url):
    name, undated = "my clip 妈.mp4", lambda text: re.sub('DATE=".*?"', "", text)
    files = {"video": (name, SAMPLE.read_bytes())}
    answer = post(url, files=files)
    documented = httpx.get(f"{url}/openapi.json").json()["paths"]["/v1/recognize"]["post"]
    for form, media_type, mark in [
        ("vtt", "text/vtt", f"\n{SAMPLE_TEXT}\n"),
        ("srt", "application/x-subrip", f"\n{SAMPLE_TEXT}\n"),
        ("eaf", "application/xml", f'"./{name}"'),
        ("ctm", "text/plain", "\nmy_clip_妈 1 "),
    ]:
        response = post(url, f"model=demo&format={form}", files=files)
        assert mark in response.text
        assert response.headers["content-type"].partition(";")[0] == media_type
        assert media_type in documented["responses"]["200"]["content"]
        assert response.headers["x-model-version"] == answer.json()["model"]["version"]
        assert response.headers["x-uncertain"] == "false"
        converted = convert(url, answer.content, format=form, name=name)
        assert undated(converted.text) == undated(response.text)


def test_a_name_is_escaped_in_headers_and_never_logged(url):
    query = "model=demo&format=ctm&name=../private%22%0D%0AX:%00.mp4"
    response = post(url, query, content=SAMPLE.read_bytes())
    saved_as = response.headers["content-disposition"]
    assert re.fullmatch(r"attachment; filename\*=UTF-8''private%22[\w%]+\.ctm", saved_as)
    assert len(read_ctm(Path("a.ctm"), response.text)) == 1
    assert "private" not in url.log()


def test_convert_names_what_is_wrong_with_a_body(url):
    good = result_of(steady("A"), doubted=[0]).model_dump_json()
    assert convert(url, good, format="srt").headers["x-uncertain"] == "true"
    for body, cause in [
        (b"\xff", "not JSON"),
        ("[" * 10_000, "not JSON"),
        (json.dumps(json.loads(good) | {"candidates": []}), "candidates: "),
        (good.replace("[0,0,8,8]", "[0,0,8,1e999]"), "region: "),
        (good.replace('"end":1.5', '"end":NaN'), "glosses.0.end"),
        (good.replace('"start":1.0', '"start":-1'), "glosses.0.start"),
        (good.replace('"gloss":"A"', r'"gloss":"A\n\nB"'), "glosses.0.gloss"),
        (good.replace('"gloss":"A"', r'"gloss":"\ud800"'), "not JSON"),
    ]:
        response = convert(url, body, format="eaf")
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), cause
    assert "format" in convert(url, good, format="doc").json()["detail"]
    assert convert(url, iter([b" " * 2**20] * 17), format="vtt").status_code == 413
    assert convert(url, "[" + "{}," * 400_000 + "{}]", format="vtt").status_code == 413
