"""Evaluating against a scripted service that is busy, drops requests, changes or goes away."""

import json
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import SAMPLE, SAMPLE_TEXT, run

from signgloss import Client, ModelError, ServiceError
from signgloss.client.retries import Retries
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.batch import evaluate
from signgloss.evaluation.sides import read_side
from signgloss.evaluation.wer import Counts

DROP = "drop"


class Handler(BaseHTTPRequestHandler):
    """Each upload takes the script's next step: a status and Retry-After, DROP, or a function."""

    def do_GET(self):
        self.answer(200, json.dumps({"models": [self.server.info]}))

    def do_POST(self):
        service = self.server
        service.uploads.append(self.rfile.read(int(self.headers["Content-Length"])))
        service.paths.append(self.path)
        step = service.script.pop(0) if service.script else None
        if callable(step):
            step = step()
        if step is None:
            self.answer(200, json.dumps(service.result))
        elif step != DROP:
            self.answer(step[0], "<html>a proxy's page</html>", *step[1:])

    def answer(self, status, body, retry_after=None):
        self.send_response(status)
        if retry_after is not None:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def result(demo):
    return demo.recognize(SAMPLE)


@pytest.fixture
def service(demo, result):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.info, server.result = demo.info.model_dump(), result.model_dump()
        server.script, server.uploads, server.paths = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that clients would have slept."""
    waits = []
    monkeypatch.setattr(Retries, "_sleep", staticmethod(waits.append))
    return waits


@pytest.fixture
def manifest(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)
    path = tmp_path / "m.csv"
    path.write_text("video,glosses\n" + "".join(f"{name},{SAMPLE_TEXT}\n" for name in "abc"))
    return path


@pytest.fixture
def batch(service, manifest, tmp_path):
    def batch(concurrency=1):
        with Client(service.url) as client:
            where = {"concurrency": concurrency, "results": tmp_path / "results"}
            return evaluate(client, read_manifest(manifest), **where)

    return batch


def test_retry_after_is_honoured_as_seconds_or_a_date(service, waits, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    in_20_seconds = formatdate(1e9 + 20, usegmt=True)
    service.script = [(503, 7), (429, 11), (503, 0), (503, in_20_seconds)]
    assert Client(service.url).recognize(b"video").text == SAMPLE_TEXT
    assert [int(wait) for wait in waits] == [7, 11, 0, 20]
    assert service.uploads == [b"video"] * 5


@pytest.mark.parametrize("retry_after", [None, 0, 4, -1, "soon", "nan", "inf", 86400])
def test_waiting_is_bounded(service, waits, retry_after):
    client = Client(service.url, retry_for=10)
    client.models()
    service.script = [(503, retry_after)] * 99
    with pytest.raises(ServiceError, match="503, Service Unavailable"):
        client.recognize(b"video")
    assert sum(waits) <= 10
    assert len(service.uploads) < 10


def test_a_wrong_address_is_not_waited_for(service, waits):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ServiceError, match="no answer"):
            Client(f"http://127.0.0.1:{unheard.getsockname()[1]}").models()
    assert not waits
    service.script = [(502,)] * 99
    with pytest.raises(ServiceError, match="502"):
        Client(service.url).recognize(b"video")
    assert sum(waits) < 1


def test_closing_a_client_ends_its_wait(service, monkeypatch):
    client = Client(service.url)

    def close_meanwhile(state):
        threading.Thread(target=client.close).start()
        return 50

    monkeypatch.setattr("signgloss.client.retries._backoff", close_meanwhile)
    service.script = [(503,)]
    with pytest.raises(ServiceError, match="the client was closed"):
        client.recognize(b"video")


def test_every_clip_finishes_when_a_replica_dies(service, waits, batch):
    service.script = [None, DROP, (502,), DROP, (504,), (502,), None, (502,)]
    done = batch()
    assert (done.counts, done.failures) == (Counts(12), [])
    assert b"".join(service.uploads) == b"abbbbbbcc"


def test_clips_are_sent_at_once(service, batch):
    together = threading.Barrier(3, timeout=30)

    def meet():
        together.wait()

    service.script = [meet] * 3
    assert batch(concurrency=3).counts == Counts(12)
    assert not together.broken


def test_a_clip_that_the_service_cannot_take_fails_alone_and_is_tried_on_resume(service, batch):
    service.script = [None, (500,)]
    (failure,) = batch().failures
    assert "row 3" in failure
    assert batch().counts == Counts(12)
    assert b"".join(service.uploads) == b"abcb"


def test_a_service_that_stays_away_ends_the_run_and_keeps_its_results(
    service, waits, batch, tmp_path
):
    def leave():
        service.shutdown()
        service.socket.close()
        return DROP

    service.script = [None, leave]
    with pytest.raises(ServiceError, match="no answer"):
        batch()
    assert sum(waits) > 50
    assert len(read_side(tmp_path / "results").utterances) == 1


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("result", {"model": {"name": "demo", "version": "new"}}, "version was .* is now new"),
        ("info", {"precision": "fp32"}, "precision was int8 and is now fp32"),
    ],
)
def test_a_model_that_changes_mid_run_is_not_saved(service, batch, tmp_path, part, change, cause):
    service.script = [None, lambda: getattr(service, part).update(change)]
    with pytest.raises(ModelError, match=cause):
        batch()
    assert len(read_side(tmp_path / "results").utterances) == 1


def test_exact_switches_off_a_served_language_model_and_doubt_is_counted(service, manifest):
    service.info.update(precision="fp32", alpha=0.5, beta=1.5)
    service.result["uncertain"] = True
    service.script = [(503, 0)]
    usual = run("evaluate", manifest, "--url", service.url).stdout
    assert "alpha=0.5, beta=1.5" in usual
    assert "3 (0 failed, 3 uncertain)" in usual
    run("evaluate", manifest, "--url", service.url, "--exact")
    assert "alpha=0.0&beta=0.0" in service.paths[-1]
