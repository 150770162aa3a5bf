"""The page, driven in headless Chromium with a fake camera."""

import io
import json
import re
import shutil
import struct
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import SAMPLE, SAMPLE_TEXT, nginx, pictures_of, serving, soon, write_video

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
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

    def opened(address, prefix="", **options):
        page = browser.new_page(**{"permissions": ["camera"], **options})
        pages.append(page)
        page.set_default_timeout(60_000)
        own = (f"{address}{prefix}/", f"blob:{urljoin(address, '/')}", "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        if prefix:  # As a proxy would, unseen by the page.
            page.route(
                f"{address}{prefix}/**",
                lambda route: route.continue_(url=route.request.url.replace(prefix, "", 1)),
            )
        page.goto(f"{address}{prefix}/")
        return page

    yield opened
    for page in pages:
        page.close()
    assert not faults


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


def answer(page, *answers):
    """The next recognitions get these in turn: results, or problems."""
    waiting = list(answers)

    def fulfil(route):
        body = waiting.pop(0)
        route.fulfill(status=body.get("status", 200), json=body, headers={"Retry-After": "1"})

    page.route(RECOGNIZE, fulfil, times=len(answers))


def test_a_sample_gets_captions_a_timeline_candidates_and_downloads(visit, url, demo):
    page, expected = visit(url, prefix="/behind/proxy"), demo.recognize(SAMPLE)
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

    pick(page, SAMPLE)  # The sample did not replace the user's model.
    expect(page.locator("#status")).to_contain_text("The isl-emergency model found")
    expect(page.locator("#doubt")).to_contain_text("unlike those the model learned from")
    page.locator("#model").select_option("demo")
    expect(best(page)).to_have_text(SAMPLE_TEXT)


def test_docs_work_with_nothing_from_another_host(visit, url):
    page = visit(url, prefix="/behind/proxy")
    page.get_by_role("link", name="API").click()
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
    assert crop_of(request) == [8, 8, 176, 176]
    with page.expect_request(RECOGNIZE) as request:
        page.keyboard.press("ArrowRight")
    assert crop_of(request) == [16, 8, 176, 176]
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

    corner, screen = page.locator("#corner").bounding_box(), page.context.new_cdp_session(page)
    half = page.locator("#video").bounding_box()["width"] / 2
    with page.expect_request(RECOGNIZE) as request:
        for kind, back in (("touchStart", 0), ("touchMove", half), ("touchEnd", half)):
            finger = {"x": corner["x"] + 20 - back, "y": corner["y"] + 20 - back}
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    assert crop_of(request) == pytest.approx([0, 0, 96, 96], abs=1)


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


def test_a_video_the_browser_cannot_play_is_still_read(page, tmp_path):
    pick(page, write_video(tmp_path / "old.mkv", pictures_of(SAMPLE), codec="ffv1"))
    expect(page.locator("#stage")).to_contain_text("cannot play this file")
    expect(best(page)).to_have_text(SAMPLE_TEXT)
    page.locator("#timeline button").last.click()
    expect(page.locator("#timeline [aria-current]")).to_contain_text("DROP")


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
    segments = [
        ranked(f"A{n} B C D", f"A{n} B C", start=6 * n, uncertain=n == 500)
        | {"start": 6 * n, "end": 6 * n + 4}
        for n in range(600)
    ]
    hour = result("") | {"duration": 3600, "segments": segments}
    hour["candidates"][0]["glosses"] = [g for s in segments for g in s["candidates"][0]["glosses"]]
    answer(page, hour)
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


def start_camera(page):
    """With the region moved onto the signer, who is at the right of the mirrored preview."""
    button(page, "Use the camera").click()
    expect(button(page, "Record")).to_be_focused()
    page.evaluate("tracks = video.srcObject.getTracks()")
    for _ in range(12):
        page.locator("#region").press("ArrowRight")


def assert_camera_released(page):
    assert page.evaluate("tracks.map((t) => [t.kind, t.readyState])") == [["video", "ended"]]


def test_the_camera_records(page):
    start_camera(page)
    assert_accessible(page)
    button(page, "Record").click()
    expect(page.locator("#name")).to_have_text(re.compile(r"Recording, 0:(0[5-9]|[1-5]\d)"))
    with page.expect_request(RECOGNIZE) as request:
        page.keyboard.press("Enter")
    assert crop_of(request) == [0, 0, 192, 192]
    expect(best(page)).to_contain_text(SIGNED)
    assert_camera_released(page)
    with page.expect_download() as download:
        button(page, "Recording").click()
    assert pictures_of(download.value.path())[0].shape == (192, 384, 3)


def test_the_camera_goes_live_with_frames_that_are_not_mirrored(page, wide):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
    start_camera(page)
    button(page, "Go live").click()
    expect(page.get_by_role("log")).to_contain_text(SIGNED)
    expect(page.locator("#live-caption")).not_to_be_empty()
    button(page, "Stop").click()
    expect(page.locator("#status")).to_contain_text(re.compile(r"\d signs. The camera is off"))
    expect(page.get_by_role("log")).to_contain_text(SIGNED)
    expect(page.locator("#partial")).to_be_empty()
    assert_camera_released(page)
    assert_accessible(page)

    hello, *frames, end = sent
    assert json.loads(hello) == {"model": "demo", "find_signer": False}
    assert json.loads(end) == {"type": "end"}
    assert all(np.diff([struct.unpack_from(">d", frame)[0] for frame in frames]) > 0)
    seen = np.array(Image.open(io.BytesIO(frames[0][8:])).resize((192, 192)), int)
    signer = np.array(wide)[:, :, :192]
    straight, mirrored = (abs(signer - x).mean((1, 2, 3)).min() for x in (seen, seen[:, ::-1]))
    assert straight < mirrored / 2


def test_a_stream_that_is_behind_skips_frames_and_a_refusal_frees_the_camera(page):
    sockets, times = [], []

    def serve(socket):
        def heard(message):
            if isinstance(message, str):
                return socket.send(json.dumps({"type": "ready", "fps": 10}))
            times.append(struct.unpack_from(">d", message)[0])
            return len(times) == 1 and socket.send(json.dumps({"type": "too_fast"}))

        sockets.append(socket)
        socket.on_message(heard)

    page.route_web_socket("**/v1/stream", serve)
    page.reload()
    start_camera(page)
    button(page, "Go live").click()
    expect(page.locator("#status")).to_contain_text("some frames are skipped")
    soon(lambda: page.title() and max(np.diff(times), default=0) >= 1)
    sockets[0].send(json.dumps({"type": "error", "problem": {"status": 413, "detail": "an hour"}}))
    expect(page.get_by_role("alert")).to_contain_text("Details: an hour")
    assert_camera_released(page)


def test_live_works_through_nginx_as_the_manual_sets_it_up(visit, url, tmp_path):
    with nginx(tmp_path, url) as proxied:
        page = visit(proxied)
        button(page, "Use the camera").click()
        button(page, "Go live").click()
        expect(page.locator("#status")).to_contain_text("Live.")
        button(page, "Stop").click()
        expect(page.locator("#status")).to_contain_text("model found")


def test_a_blocked_camera_is_explained(visit, url):
    page = visit(url, permissions=[])
    button(page, "Use the camera").click()
    expect(page.get_by_role("alert")).to_contain_text("The camera is blocked")


def test_the_key_is_asked_for_and_samples_say_when_demo_is_missing(visit):
    with serving("isl-emergency", api_key=KEY) as locked:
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
        pick(page, SAMPLE)
        expect(best(page)).to_be_visible()
        button(page, "Use the camera").click()
        button(page, "Go live").click()
        expect(page.locator("#status")).to_contain_text("Live.")
        button(page, "Stop").click()
        expect(page.locator("#status")).to_contain_text("The camera is off")
        assert KEY not in f"{addresses} {page.context.storage_state()}"


def test_a_caption_does_not_stay_over_the_next_video(page, tmp_path):
    black = write_video(tmp_path / "black.mp4", np.zeros((20, 192, 192, 3), np.uint8))

    def brightest():
        picture = np.array(Image.open(io.BytesIO(page.locator("video").screenshot())).convert("L"))
        height, width = picture.shape
        return picture[height // 2 : -8, width // 4 : -width // 4].max()

    button(page, SAMPLE_TEXT).click()
    cues(page)
    button(page, "Play").click()
    until(page, "video.currentTime > 1")
    with page.expect_response(RECOGNIZE):
        pick(page, black)
    until(page, "video.readyState > 1")
    assert brightest() < 100
