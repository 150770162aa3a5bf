"""The page's main steps in Firefox, over WebDriver BiDi. Playwright cannot drive a stock ESR."""

import itertools
import json
import re
import shutil
import subprocess

import pytest
from support import SAMPLE_TEXT, nginx, soon
from websockets.sync.client import connect

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
FAKE_CAMERA = ("media.navigator.streams.fake", "media.navigator.permission.disabled")


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def run(self, script):
        where = {"target": {"context": self._context}, "userActivation": True}
        done = self._call("script.evaluate", expression=script, awaitPromise=True, **where)
        assert done["type"] == "success", done
        return done["result"].get("value")

    def press(self, name):
        usable = f"b.textContent == {name!r} && b.checkVisibility() && !b.disabled"
        found = f"[...document.querySelectorAll('button')].find((b) => {usable})"
        soon(lambda: self.run(f"{{ const button = {found}; button?.click(); !!button }}"))

    def shows(self, selector, pattern):
        def text(of):
            return self.run(f"document.querySelector({of!r})?.innerText ?? ''")

        soon(lambda: text("#error") or re.search(pattern, text(selector)))
        assert not text("#error")


@pytest.fixture
def tab(tmp_path):
    if not FIREFOX:
        pytest.skip("needs firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text("".join(f'user_pref("{p}", true);\n' for p in FAKE_CAMERA))
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with (log := tmp_path / "firefox.log").open("w") as output:
        firefox = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        address = soon(lambda: re.search(r"(ws://127\.0\.0\.1:\d+)\n", log.read_text()))[1]
        with connect(f"{address}/session", open_timeout=60) as socket:
            yield Tab(socket)
    finally:
        firefox.terminate()
        firefox.wait(30)


def test_a_sample_a_recording_and_a_live_run_through_nginx(tab, url, tmp_path):
    with nginx(tmp_path, url) as proxied:
        tab.open(f"{proxied}/")
        tab.press(SAMPLE_TEXT)
        tab.shows("#candidates .glosses", SAMPLE_TEXT)
        tab.shows("#caption", SAMPLE_TEXT)
        for choice, begun in (("Record", "Recording, 0:0[1-9]"), ("Go live", "the model learned")):
            tab.run("window.confirm = () => true")
            tab.press("Use the camera")
            tab.press(choice)
            tab.shows("#work", begun)
            tab.run("[track] = video.srcObject.getTracks()")
            tab.press("Stop")
            assert tab.run("track.readyState") == "ended"
            tab.shows("#status", "The demo model found")
