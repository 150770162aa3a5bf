"""The page, driven in headless Chromium with a fake camera."""

import io
import json
import re
import shutil
import signal
import struct
from fractions import Fraction
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import SAMPLE, SAMPLE_TEXT, counting, nginx, pictures_of, serving, soon, write_video

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
RECOGNIZE, KEY = re.compile("/v1/recognize"), "correct-horse"
# The camera plays its clip in a loop, so it may be met anywhere.
SIGNED = re.compile("WAVE CLAP|CLAP RISE|RISE DROP")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def wide():
    """The sample at the left of a picture twice as wide, where a centred region cuts it."""
    return [np.pad(picture, ((0, 0), (0, 192), (0, 0))) for picture in pictures_of(SAMPLE)]


@pytest.fixture(scope="module")
def browser(tmp_path_factory, wide):
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    clip = write_video(tmp_path_factory.mktemp("camera") / "clip.y4m", wide, codec="rawvideo")
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Opens pages. None may throw, break its policy, or ask another host for anything."""
    pages, faults = [], []

    def opened(address, prepare=None, **options):
        page = browser.new_page(**{"permissions": ["camera"], **options})
        pages.append(page)
        page.set_default_timeout(60_000)
        own = (f"{address}/", f"blob:{urljoin(address, '/')}", "data:")
        page.context.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.context.on(
            "console", lambda said: "Security Policy" in said.text and faults.append(said)
        )
        if prepare is not None:
            prepare(page)
        page.goto(f"{address}/")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture(scope="module")
def proxied(url, tmp_path_factory):
    with nginx(tmp_path_factory.mktemp("nginx"), url) as address:
        yield address


@pytest.fixture
def page(visit, url):
    opened = visit(url)
    opened.locator("#model").select_option("demo")
    return opened


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def best(page):
    return page.locator("#candidates .glosses").first


def pick(page, file):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a video").click()
    chooser.value.set_files(file)


def until(page, script):
    return soon(lambda: page.evaluate(script))


def cues(page):
    texts = "[...cues].map((cue) => cue.getCueAsHTML().textContent).join(' ')"
    return until(page, f"{{ const cues = video.textTracks[0]?.cues ?? []; {texts} }}").split()


def crop_of(request):
    return [*map(int, parse_qs(urlsplit(request.value.url).query)["crop"][0].split(","))]


def frame_of(page, size):
    """Where the frame is drawn, in the pixels of a picture of this size."""
    frame, picture = (page.locator(each).bounding_box() for each in ("#region", "#picture"))
    frame["x"], frame["y"] = frame["x"] - picture["x"], frame["y"] - picture["y"]
    scale = size[0] / picture["width"]
    return pytest.approx([scale * frame[side] for side in ("x", "y", "width", "height")], abs=2)


def status(page):
    return expect(page.locator("#status"))


def assert_accessible(page):
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def ranked(*texts, start=0, uncertain=False, unfamiliar=False):
    def candidate(text):
        glosses = [
            {"gloss": gloss, "start": start + index, "end": start + index + 1, "confidence": 0.4}
            for index, gloss in enumerate(text.split())
        ]
        return {"text": text, "score": -1, "confidence": 0.3, "glosses": glosses}

    doubt = {"uncertain": uncertain or unfamiliar, "unfamiliar": unfamiliar}
    return {"candidates": [*map(candidate, texts)], **doubt}


def result(*texts, **doubt):
    read = {"model": {"name": "demo", "version": "0"}, "duration": 4.7, "region": [0, 0, 192, 192]}
    return read | ranked(*texts, **doubt) | {"size": [192, 192], "segments": []}


def part(text, start, region=(0, 0, 192, 192), **doubt):
    times = {"start": start, "end": start + max(1, len(text.split())), "region": region}
    return ranked(text, start=start, **doubt) | times


def joined(segments, duration):
    whole = result("") | {"duration": duration, "segments": segments}
    whole["candidates"][0]["glosses"] = [g for s in segments for g in s["candidates"][0]["glosses"]]
    return whole


def answer(page, *answers):
    """The next recognitions get these in turn: results, or problems."""
    waiting = list(answers)

    def fulfil(route):
        body = waiting.pop(0)
        route.fulfill(status=body.get("status", 200), json=body, headers={"Retry-After": "1"})

    page.route(RECOGNIZE, fulfil, times=len(answers))


def test_a_sample_gets_captions_a_timeline_candidates_and_downloads(visit, proxied, demo):
    page, expected = visit(proxied), demo.recognize(SAMPLE)
    expect(page.locator("header")).to_contain_text("not a translation")
    expect(page.locator("#signs")).to_contain_text("DOCTOR")
    button(page, SAMPLE_TEXT).press("Enter")
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    expect(page.locator("#signs li")).to_have_text(demo.info.glosses)
    expect(page.locator("#candidates li")).to_have_count(len(expected.candidates))
    assert cues(page) == SAMPLE_TEXT.split()

    glosses = expected.candidates[0].glosses
    page.locator("#timeline button").nth(1).click()
    assert page.evaluate("video.currentTime") == pytest.approx(glosses[1].start, abs=0.05)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert page.evaluate("video.currentTime") == pytest.approx(glosses[2].start, abs=0.05)
    expect(page.locator("#timeline [aria-current]")).to_contain_text("RISE")
    button(page, "Play").click()
    until(page, f"video.currentTime > {glosses[2].start + 0.1} && video.muted")
    assert_accessible(page)

    for label, suffix, mark in (
        ("WebVTT", "vtt", "WEBVTT"),
        ("SRT", "srt", "-->"),
        ("ELAN", "eaf", SAMPLE.name),
        ("CTM", "ctm", "RISE"),
        ("JSON", "json", '"region"'),
    ):
        with page.expect_download() as download:
            button(page, label).click()
        assert download.value.suggested_filename == f"{SAMPLE.stem}.{suffix}"
        assert mark in download.value.path().read_text()

    expect(page.locator("#model")).to_have_value("demo")
    with page.expect_request(RECOGNIZE) as request:
        pick(page, SAMPLE)
    assert "model=demo" in request.value.url  # An upload gets the model that the list shows.
    page.locator("#model").select_option("isl-emergency")
    expect(page.locator("#status")).to_contain_text("The isl-emergency model found")
    expect(page.locator("#doubt")).to_contain_text("unlike those the model learned from")
    page.locator("#model").select_option("demo")
    expect(best(page)).to_have_text(SAMPLE_TEXT)


def test_docs_work_with_nothing_from_another_host(visit, proxied):
    home = visit(proxied)
    with home.context.expect_page() as tab:  # Of its own, so that the page loses nothing.
        home.get_by_role("link", name="API").click()
    page = tab.value
    page.get_by_text("/v1/models", exact=True).click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("isl-emergency")


def test_only_the_listed_files_are_served_under_a_strict_policy(url):
    for path in ("", "docs"):
        policy = httpx.get(f"{url}/{path}").headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert not re.search(r"unsafe|\*|http", policy)
    assert httpx.get(f"{url}/samples/{SAMPLE.name}").content == SAMPLE.read_bytes()
    for path in ("page/__init__.py", "page/%2e%2e/app.py", "samples/"):
        assert httpx.get(f"{url}/{path}").status_code == 404


def test_the_region_moves_by_mouse_and_keyboard(page, wide, tmp_path):
    pick(page, write_video(tmp_path / "wide.mp4", wide))
    expect(best(page)).to_be_visible()
    region = page.get_by_label("Region looked at")
    frame, picture = region.bounding_box(), page.locator("#video").bounding_box()
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    assert frame["x"] - picture["x"] < picture["width"] / 16
    assert frame["width"] == pytest.approx(picture["width"] / 2, abs=1)
    with page.expect_request(RECOGNIZE):
        region.press("ArrowRight")

    with page.expect_request(RECOGNIZE) as request:
        region.hover()
        page.mouse.down()
        page.mouse.move(0, frame["y"])
        page.mouse.up()
    assert crop_of(request) == [0, 0, 192, 192]
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    with page.expect_request(RECOGNIZE) as request:
        page.keyboard.press("-")
    assert crop_of(request) == [8, 8, 177, 177]
    with page.expect_request(RECOGNIZE) as request:
        page.keyboard.press("ArrowRight")
    assert crop_of(request) == [15, 8, 177, 177]
    with page.expect_request(RECOGNIZE) as request:
        button(page, "Reset frame").click()
    assert "crop" not in request.value.url


def test_a_phone_in_dark_mode_resizes_the_region_by_touch(visit, url):
    page = visit(url, color_scheme="dark", **PHONE)
    button(page, SAMPLE_TEXT).tap()
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    expect(page.locator("#video")).to_be_in_viewport(ratio=1)
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 23, 22)")
    assert_accessible(page)

    expect(page.locator("#caption")).to_contain_text("WAVE")
    caption, handle = (page.locator(each).bounding_box() for each in ("#caption", "#corner"))
    assert handle["y"] + handle["height"] <= caption["y"]

    corner, screen = page.locator("#corner").bounding_box(), page.context.new_cdp_session(page)
    half = page.locator("#video").bounding_box()["width"] / 2
    with page.expect_request(RECOGNIZE) as request:
        for kind, back in (("touchStart", 0), ("touchMove", half), ("touchEnd", half)):
            finger = {"x": corner["x"] + 20 - back, "y": corner["y"] + 20 - back}
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    assert crop_of(request) == pytest.approx([0, 0, 96, 96], abs=1)


def test_a_small_phone_shows_the_buttons_the_glosses_and_the_doubt_without_scrolling(visit, url):
    page = visit(url, **PHONE)

    def assert_seen(*names):
        for name in names:
            expect(page.locator(name).first).to_be_in_viewport(ratio=1)

    parts = [part("WAVE CLAP RISE DROP", at, unfamiliar=True) for at in (0, 5)]
    answer(page, joined(parts, 10))
    pick(page, SAMPLE)
    assert_seen("#candidates li", "#doubt", "#status", "#picture", "#timeline")
    button(page, "Use the camera").tap()
    assert_seen("#record", "#live", "#picture")
    button(page, "Go live").tap()
    expect(page.locator("#doubt")).not_to_be_empty()
    assert_seen("#stop", "#picture", "#doubt", "#transcript", "#status")


def test_a_crop_is_in_the_services_pixels_even_before_its_first_answer(page, tmp_path):
    def narrow(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(1, 2)

    stored = [picture.repeat(2, axis=1) for picture in pictures_of(SAMPLE)]
    page.route(RECOGNIZE, lambda route: None, times=1)
    with page.expect_request(RECOGNIZE):
        pick(page, write_video(tmp_path / "anamorphic.mp4", stored, tune=narrow))
    assert until(page, "video.videoHeight") == 384
    with page.expect_request(RECOGNIZE) as request:
        page.locator("#region").press("-")
    assert crop_of(request) == [4, 4, 184, 184]
    expect(best(page)).to_have_text(SAMPLE_TEXT)


def test_a_model_that_reads_hands_has_a_frame_of_any_shape(visit, url, wide, tmp_path):
    (model, *_) = httpx.get(f"{url}/v1/models").json()["models"]
    models = {"models": [model | {"input": {"front_end": "hands", "fps": 15}}]}
    page = visit(url, lambda new: new.route("**/v1/models", lambda to: to.fulfill(json=models)))
    answer(page, *[result("A") | {"size": [384, 192], "region": [0, 0, 384, 192]}] * 2)
    pick(page, write_video(tmp_path / "wide.mp4", wide[:5]))
    expect(best(page)).to_have_text("A")
    assert frame_of(page, (384, 192)) == [0, 0, 384, 192]
    corner, picture = (page.locator(each).bounding_box() for each in ("#corner", "#picture"))
    with page.expect_request(RECOGNIZE) as request:
        page.mouse.move(corner["x"] + 9, corner["y"] + 9)
        page.mouse.down()
        page.mouse.move(corner["x"] + 9 - picture["width"] / 2, corner["y"] + 9)
        page.mouse.up()
    assert crop_of(request) == pytest.approx([0, 0, 192, 192], abs=1)


def test_phrases_limit_a_video_and_a_stream(page):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
    page.get_by_text("Limit to phrases").click()
    page.get_by_label("Phrases, one a line").fill("WAVE HELLO")
    pick(page, SAMPLE)
    expect(page.get_by_role("alert")).to_contain_text("HELLO")
    # Too long for a URL.
    page.get_by_label("Phrases, one a line").fill(f"{'PEEK' + ' ' * 70_000}\n\n{SAMPLE_TEXT}\n")
    with page.expect_response(RECOGNIZE) as answered:
        button(page, "Read the video again").click()
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    assert {each["text"] for each in answered.value.json()["candidates"]} <= {
        SAMPLE_TEXT,
        "PEEK",
        "",
    }
    expect(page.get_by_text("Only 2 phrases")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_empty()
    button(page, "Use the camera").click()
    button(page, "Go live").click()
    status(page).to_contain_text("Live.")
    assert json.loads(sent[0])["phrases"][1] == SAMPLE_TEXT


def test_markup_stays_text_and_differences_are_marked(visit, url):
    page, odd = visit(url), ["<b>", "-->", "&amp;", "妈妈"]
    (model, *_) = httpx.get(f"{url}/v1/models").json()["models"]
    model |= {"name": "<b>m", "version": "0", "description": "<b>bold</b>", "glosses": odd}
    page.route("**/v1/models", lambda route: route.fulfill(json={"models": [model]}))
    answer(page, result(" ".join(odd), "<b> A &amp;", "", uncertain=True))
    pick(page, {"name": "<b>.mp4", "mimeType": "video/mp4", "buffer": SAMPLE.read_bytes()})

    assert cues(page) == ["[uncertain]", *odd]
    expect(best(page)).to_have_text(" ".join(odd))
    expect(page.locator("#name")).to_have_text("<b>.mp4")
    expect(page.locator("#description")).to_have_text("<b>bold</b>")
    expect(page.locator("#candidates del")).to_have_text(["left out: -->", "left out: 妈妈"])
    expect(page.locator("#candidates ins")).to_have_text(["added: A"])
    expect(page.locator("#candidates li").last).to_have_text("No signingconfidence 30%")
    expect(page.locator("#doubt")).to_contain_text("not sure")
    expect(page.locator("b")).to_have_count(0)
    assert_accessible(page)


def test_errors_and_no_signing_are_said_in_plain_words(page):
    dropped = page.evaluate_handle(
        "{ const data = new DataTransfer(); data.items.add(new File(['notes'], 'a.mp4')); data }"
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("This file is not a video.")

    page.route(RECOGNIZE, lambda route: route.abort(), times=1)
    pick(page, SAMPLE)
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    answer(page, {"status": 413, "detail": "<b>long</b>"}, {"status": 503}, result(""))
    button(page, "Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("too large for the service. Details: <b>long")
    assert_accessible(page)
    page.evaluate(
        "said = []; line = document.getElementById('status');"
        "new MutationObserver(() => said.push(line.textContent)).observe(line, {childList: true})"
    )
    button(page, "Try again").click()
    expect(page.locator("#status")).to_contain_text("found no signing")
    assert "The service is busy. Trying again in 1 second…" in page.evaluate("said")
    expect(best(page)).to_have_text("No signing")
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_folder_or_a_renamed_file_is_not_blamed_on_the_connection(page, tmp_path):
    alert, system = page.get_by_role("alert"), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        system.send("Input.dispatchDragEvent", {"type": kind, "x": 99, "y": 150, "data": dragged})
    expect(alert).to_contain_text("That is a folder")
    pick(page, file := SAMPLE.copy(tmp_path / "clip.mp4"))
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    expect(alert).to_be_empty()

    page.route(re.compile("format=srt"), lambda route: route.abort(), times=1)
    button(page, "SRT").click()
    expect(alert).to_contain_text("could not be reached")
    button(page, "SRT").click()
    expect(alert).to_be_empty()

    file.rename(tmp_path / "other.mp4")
    page.locator("#model").select_option("isl-emergency")
    expect(alert).to_contain_text("may have been renamed")


def test_a_video_the_browser_cannot_play_gets_a_still_with_the_frame(page, wide, tmp_path):
    with page.expect_response(RECOGNIZE) as answered:
        pick(page, write_video(tmp_path / "old.mkv", wide, codec="ffv1"))
    expect(page.locator("#still-note")).to_contain_text("cannot play this file")
    assert until(page, "still.naturalWidth") == 2 * page.evaluate("still.naturalHeight")
    assert frame_of(page, (384, 192)) == answered.value.json()["region"]
    with page.expect_request(RECOGNIZE) as request:
        page.locator("#region").press("-")
    assert crop_of(request) == frame_of(page, (384, 192))
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    page.locator("#timeline button").last.click()
    expect(page.locator("#timeline [aria-current]")).to_contain_text("DROP")
    expect(page.locator("#still")).to_be_visible()


def test_the_timeline_shows_parts_doubt_and_signing_that_was_not_read(page):
    sure, unread = part("A B", 0), part("", 2.5, (96, 48, 96, 96), uncertain=True)
    first, second = sure["candidates"][0]["glosses"]
    first["uncertain"], second["uncertain"], second["confidence"] = False, True, 0.9
    answer(page, joined([sure, unread], 4.7), joined([unread], 4.7))
    pick(page, SAMPLE)
    expect(page.locator("#timeline .part")).to_have_text(["Part 1", "Part 2, uncertain"])
    expect(page.locator("#timeline .unsure")).to_have_text(["Part 2, uncertain", "B 90%", "?"])
    page.get_by_role("button", name="Signing that was not read").click()
    expect(best(page)).to_have_text("Signing that was not read")
    assert frame_of(page, (192, 192)) == [96, 48, 96, 96]
    assert_accessible(page)
    pick(page, SAMPLE)
    status(page).to_contain_text("found signing, but could read none of it")
    expect(best(page)).to_have_text("Signing that was not read")


def test_the_timeline_follows_play_until_it_is_scrolled_away(page, tmp_path):
    answer(page, joined([part("LONG-GLOSS " * 4, 4 * n) for n in range(15)], 60))
    pick(page, write_video(tmp_path / "minute.mp4", counting(60), fps=1))
    page.locator("#timeline button").nth(3).click()
    page.evaluate("video.playbackRate = 8")
    button(page, "Play").click()
    until(page, "timeline.scrollLeft > 0")
    page.evaluate("timeline.scrollLeft = 5000; video.playbackRate = 2; since = video.currentTime")
    until(page, "video.currentTime > since + 1.5")
    assert page.evaluate("timeline.scrollLeft") == 5000
    page.locator("#seek").fill("1")
    assert page.evaluate("timeline.scrollLeft") < 100


def test_a_newer_choice_or_cancel_abandons_the_request(page):
    held = []
    page.route(RECOGNIZE, lambda route: held.append(route), times=2)
    for name in ("Cancel", SAMPLE_TEXT):
        button(page, "PEEK CIRCLE CIRCLE DROP").click()
        soon(lambda: page.title() and held)  # Events arrive only during calls to the browser.
        with page.expect_event("requestfailed", lambda request: RECOGNIZE.search(request.url)):
            button(page, name).click()
        held.pop().fulfill(json=result("STALE"))
        expect(page.locator("#candidates")).not_to_contain_text("STALE")
    expect(best(page)).to_have_text(SAMPLE_TEXT)


def test_an_hour_is_shown_a_part_at_a_time(page):
    parts = [part(f"A{n} B C D", 6 * n, uncertain=n == 500) for n in range(600)]
    answer(page, joined(parts, 3600))
    # Unplayable, since a player could not go past the end of a short file.
    pick(page, {"name": "news.mxf", "mimeType": "", "buffer": b"unplayable"})
    expect(page.locator("#status")).to_contain_text("2400 signs. It is not sure of 1 part.")
    expect(best(page)).to_have_text("A0 B C D")
    page.locator("#next-uncertain").click()
    expect(best(page)).to_have_text("A500 B C D")
    expect(page.locator("#doubt")).to_contain_text("not sure")
    expect(page.locator("#timeline [aria-current]")).to_be_in_viewport()
    expect(page.locator("#timeline [tabindex='0']")).to_have_text(["A500 40%"])
    page.locator("#timeline [aria-current]").press("End")
    page.keyboard.press("Enter")
    expect(page.locator("#result-title")).to_have_text("Glosses, part 600 of 600")
    page.locator("#previous").click()
    expect(best(page)).to_have_text("A598 B C D")


def start_camera(page, *, moved=False):
    """`moved` puts the region onto the signer, who is at the right of the mirrored preview."""
    button(page, "Use the camera").click()
    expect(button(page, "Record")).to_be_focused()
    page.evaluate("tracks = video.srcObject.getTracks()")
    page.locator("#region").focus()
    for _ in range(13 * moved):
        page.keyboard.press("ArrowRight")


def declined(page, action):
    """The question that `action` brings, which is answered with no."""
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog), dialog.dismiss()))
    action()
    return soon(lambda: page.title() and asked)[0]


def downloaded(page, label):
    with page.expect_download() as download:
        button(page, label).click()
    return download.value.path()


def ctm_rows(path):
    return [line for line in path.read_text().splitlines() if not line.startswith(";;")]


class Streams(list):
    """Stands in for /v1/stream. Each first message gets the next greeting, or else "ready"."""

    def __init__(self, *greetings):
        self.greetings, self.times = [*greetings], []

    def __call__(self, page):
        page.clock.install()
        page.route_web_socket("**/v1/stream", self._serve)

    def _serve(self, socket):
        def heard(message):
            if isinstance(message, bytes):
                self.times.append(struct.unpack_from(">d", message)[0])
            elif "model" in message:
                self.append(socket)
                self.say(**(self.greetings.pop(0) if self.greetings else {"type": "ready"}))

        socket.on_message(heard)

    def say(self, **message):
        self[-1].send(json.dumps(message))

    def update(self, final, partial=""):
        glosses = [ranked(text)["candidates"][0]["glosses"] for text in (final, partial)]
        self.say(**result(""), type="update", final=glosses[0], partial=glosses[1])


def assert_camera_released(page):
    assert page.evaluate("tracks.map((t) => [t.kind, t.readyState])") == [["video", "ended"]]


def test_the_camera_records_and_the_recording_is_not_lost_without_a_question(page):
    start_camera(page, moved=True)
    assert_accessible(page)
    button(page, "Record").dblclick(force=True)
    assert "recording" in declined(page, button(page, SAMPLE_TEXT).click).message
    expect(page.locator("#name")).to_have_text(re.compile(r"Recording, 0:(0[5-9]|[1-5]\d)"))
    with page.expect_request(RECOGNIZE) as request:
        button(page, "Stop").click()
    assert crop_of(request) == [0, 0, 192, 192]
    expect(best(page)).to_contain_text(SIGNED)
    assert_camera_released(page)

    assert "recording" in declined(page, button(page, "Use the camera").click).message
    assert "recording" in declined(page, lambda: pick(page, SAMPLE)).message
    assert declined(page, lambda: page.evaluate("location.reload()")).type == "beforeunload"
    assert pictures_of(downloaded(page, "Recording"))[0].shape == (192, 384, 3)
    start_camera(page)


def test_the_camera_goes_live_through_nginx_with_frames_not_mirrored(visit, proxied, wide):
    page, sent = visit(proxied), []
    page.locator("#model").select_option("demo")
    page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
    start_camera(page, moved=True)
    button(page, "Go live").click()
    expect(page.get_by_role("log")).to_contain_text(SIGNED)
    expect(page.locator("#caption")).not_to_be_empty()
    button(page, "Stop").click()
    expect(page.locator("#status")).to_contain_text(re.compile(r"\d signs. The camera is off"))
    expect(page.get_by_role("log")).to_contain_text(SIGNED)
    expect(page.locator("#partial")).to_be_empty()
    assert_camera_released(page)
    assert_accessible(page)

    heard = page.get_by_role("log").inner_text().split()
    assert downloaded(page, "Text").read_text().split() == heard
    assert [line.split()[4] for line in ctm_rows(downloaded(page, "CTM"))] == heard

    hello, *frames, end = sent
    assert json.loads(hello) == {"model": "demo", "find_signer": False}
    assert json.loads(end) == {"type": "end"}
    assert all(np.diff([struct.unpack_from(">d", frame)[0] for frame in frames]) > 0)
    seen = np.array(Image.open(io.BytesIO(frames[0][8:])).resize((192, 192)), int)
    signer = np.array(wide)[:, :, :192]
    straight, mirrored = (abs(signer - x).mean((1, 2, 3)).min() for x in (seen, seen[:, ::-1]))
    assert straight < mirrored / 2


def test_live_shows_the_region_that_was_found_until_the_frame_is_moved(page):
    sent, received = [], []

    def listen(socket):
        socket.on("framesent", lambda data: sent.append(data))
        socket.on("framereceived", lambda data: received.append(json.loads(data)))

    def shows_the_signer_mirrored():
        shown = frame_of(page, (384, 192))
        regions = [each["region"] for each in received if "region" in each]
        return any(x < 48 and shown == [384 - x - w, y, w, h] for x, y, w, h in regions[-1:])

    page.on("websocket", listen)
    start_camera(page)
    button(page, "Go live").click()
    soon(shows_the_signer_mirrored)
    page.locator("#region").press("-")
    soon(lambda: page.title() and sum(isinstance(each, str) for each in sent) == 3)
    first, end, second = (json.loads(each) for each in sent if isinstance(each, str))
    assert (first["find_signer"], end, second["find_signer"]) == (True, {"type": "end"}, False)


def test_live_says_when_it_is_behind_and_skips_frames(visit, url):
    page = visit(url, streams := Streams())
    start_camera(page)
    button(page, "Go live").click()
    status(page).to_contain_text("Live.")
    streams.say(type="too_fast")
    status(page).to_contain_text("cannot keep up, so some frames are skipped")
    soon(lambda: page.title() and max(np.diff(streams.times), default=0) >= 0.99)
    page.clock.fast_forward(15_000)
    streams.update("A")  # It answers, but about the first seconds.
    status(page).to_contain_text(re.compile(r"glosses are over \d\d seconds behind"))


def test_live_waits_out_a_busy_service_and_keeps_its_transcript_through_a_failure(visit, url):
    busy = {"type": "error", "problem": {"status": 503}}
    page = visit(url, streams := Streams(busy))
    transcript = expect(page.locator("#transcript"))
    start_camera(page)
    button(page, "Go live").click()
    status(page).to_contain_text("Live.")
    assert len(streams) == 2
    streams.update("A")
    streams.say(**busy)
    soon(lambda: page.title() and len(streams) == 3)
    streams.update("B", "C")
    streams.say(type="error", problem={"status": 413, "detail": "an hour"})
    expect(page.get_by_role("alert")).to_contain_text("Details: an hour")
    assert_camera_released(page)
    transcript.to_have_text("A B C")

    button(page, "Try again").click()
    soon(lambda: page.title() and len(streams) == 4)
    streams.update("D")
    transcript.to_have_text("A B C D")
    expect(page.get_by_role("alert")).to_be_empty()
    button(page, "Stop").click()
    button(page, "Cancel").click()
    assert "transcript" in declined(page, button(page, "Use the camera").click).message
    saved = json.loads(downloaded(page, "JSON").read_text())
    assert (saved["candidates"][0]["text"], saved["uncertain"]) == ("A B C D", True)


def test_a_frozen_service_is_noticed_and_stop_turns_the_camera_off_at_once(visit, url):
    page = visit(url, lambda new: new.clock.install())
    for connected in (False, True):
        start_camera(page)
        if connected:
            button(page, "Go live").click()
            status(page).to_contain_text("Live.")
        url.process.send_signal(signal.SIGSTOP)
        try:
            if not connected:
                button(page, "Go live").click()
            page.clock.fast_forward(4000)
            status(page).to_contain_text("The service has not answered")
            button(page, "Stop").click()
            assert_camera_released(page)
            if connected:
                page.clock.fast_forward(30_000)
                expect(page.get_by_role("alert")).to_have_text("The service stopped answering.")
            else:
                status(page).to_have_text("The camera is off.")
        finally:
            url.process.send_signal(signal.SIGCONT)


def test_a_blocked_camera_is_explained(visit, url):
    page = visit(url, permissions=[])
    button(page, "Use the camera").click()
    expect(page.get_by_role("alert")).to_contain_text("The camera is blocked")


def test_the_key_is_asked_for_and_samples_say_when_demo_is_missing(visit):
    with serving("isl-emergency", api_key=KEY, max_upload_bytes=2**20) as locked:
        for path in ("docs", "page/swagger-ui.css", f"samples/{SAMPLE.name}"):
            assert httpx.get(f"{locked}/{path}").status_code == 200
        page, addresses = visit(locked), []
        page.on("request", lambda request: addresses.append(request.url))
        page.on("websocket", lambda socket: addresses.append(socket.url))
        for asked, typed in (("needs an API key", "wrong"), ("key is wrong", KEY)):
            expect(page.get_by_label(asked)).to_be_focused()
            assert_accessible(page)
            page.keyboard.type(f"{typed}\n")
        expect(page.locator("#samples-note")).to_contain_text("this service does not serve")
        expect(button(page, SAMPLE_TEXT)).to_be_disabled()

        page.reload()
        pick(page, {"name": "large.mp4", "mimeType": "", "buffer": bytes(2**20)})
        expect(page.get_by_role("alert")).to_contain_text("limit of 1 MiB")
        pick(page, SAMPLE)
        expect(best(page)).to_be_visible()
        button(page, "Use the camera").click()
        button(page, "Go live").click()
        expect(page.locator("#status")).to_contain_text("Live.")
        button(page, "Stop").click()
        expect(page.locator("#status")).to_contain_text("The camera is off")
        assert KEY not in f"{addresses} {page.context.storage_state()}"


def test_a_caption_does_not_stay_under_the_next_video(page):
    button(page, SAMPLE_TEXT).click()
    caption = expect(page.locator("#caption"))
    caption.to_have_text(SAMPLE_TEXT)
    page.get_by_label("Captions").uncheck()
    caption.to_be_empty()
    page.get_by_label("Captions").check()
    caption.to_have_text(SAMPLE_TEXT)
    page.route(RECOGNIZE, lambda route: None)
    pick(page, SAMPLE)
    until(page, "video.readyState > 1")
    caption.to_be_empty()
