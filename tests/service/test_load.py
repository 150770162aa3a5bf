"""Admission, stalls, draining and runtime failures, against a real uvicorn."""

import errno
import http.client
import json
import os
import resource
import socket
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import batched
from pathlib import Path
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
import uvicorn
from support import (
    SAMPLE,
    SAMPLE_TEXT,
    counting,
    peak_megabytes,
    pictures_of,
    post,
    serving,
    slow_video,
    soon,
    write_video,
)
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from signgloss import Client, DeviceError, Result
from signgloss.machine import cpu_quota
from signgloss.model.engine.runtime import Graph
from signgloss.service.app import create_app
from signgloss.service.middleware.admission import MOST_ARRIVING
from signgloss.service.settings import Settings
from signgloss.video.stream import as_file

VIDEO, PICTURE = SAMPLE.read_bytes(), as_file(pictures_of(SAMPLE)[0])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def begin_upload(url, size, path="/v1/recognize"):
    """Send the headers alone."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
    connection.request("POST", path, headers={"Content-Length": str(size)})
    return closing(connection)


def refusal(connection):
    response = connection.getresponse()
    return response.status, response.getheader("Retry-After"), json.load(response)["detail"]


@contextmanager
def begin_stream(url):
    with connect(f"{url.replace('http', 'ws')}/v1/stream", max_queue=None) as stream:
        stream.send("{}")
        assert json.loads(stream.recv())["type"] == "ready"
        yield stream


def frame(seconds):
    return struct.pack(">d", seconds) + PICTURE


def ending(stream):
    """The status of its problem, if it has one, and the close code."""
    status = None
    with suppress(ConnectionClosed):
        while True:
            status = json.loads(stream.recv(30)).get("problem", {}).get("status")
    return status, stream.close_code


@pytest.fixture(scope="module")
def small_service():
    limits = {"max_requests": 2, "max_spool_bytes": 10**6, "max_seconds": 5}
    with serving("demo", stall_seconds=1.5, **limits) as url:
        yield url


@pytest.fixture(scope="module")
def patient_service():
    """Nothing times out here, so whatever gets through does so beside the slow clients."""
    with serving("demo", max_requests=2, max_spool_bytes=2**30, stall_seconds=600) as url:
        yield url


def when_idle(url):
    soon(lambda: not url.metric("signgloss_queue_requests"))
    assert url.metric("signgloss_spool_bytes") == url.metric("signgloss_queue_running") == 0
    return url


@pytest.fixture
def small(small_service):
    return when_idle(small_service)


@pytest.fixture
def patient(patient_service):
    return when_idle(patient_service)


@contextmanager
def every_slot_taken(url, folder):
    video = slow_video(folder, 3500)
    with begin_upload(url, len(video)) as first, begin_upload(url, len(video)) as second:
        first.send(video)
        second.send(video)
        soon(lambda: url.metric("signgloss_queue_running") == 2)
        yield


def test_past_the_slots_the_answer_comes_before_the_upload(patient, tmp_path):
    with every_slot_taken(patient, tmp_path), begin_upload(patient, 10) as third:
        assert refusal(third) == (503, "1", "the service is busy with 2 requests")
        assert httpx.get(f"{patient}/v1/models").status_code == 200


def test_past_the_spool_the_answer_comes_before_the_upload(small):
    with begin_upload(small, 990_000) as first:
        first.send(bytes(600_000))
        soon(lambda: small.metric("signgloss_spool_bytes") == 600_000)
        with begin_upload(small, 500_000) as large:
            assert refusal(large) == (503, "1", "the service has no room for another upload")
        assert post(small, content=iter([bytes(500_000)])).status_code == 503
    with begin_upload(small, 10**6 + 1) as never:
        assert refusal(never)[:2] == (413, None)


def test_a_large_upload_that_fills_the_spool_gives_way_to_a_small_one(small):
    with begin_upload(small, 10**6) as large:
        large.send(bytes(999_000))
        soon(lambda: small.metric("signgloss_spool_bytes") == 999_000)
        assert post(small, content=VIDEO).status_code == 200
        assert refusal(large)[:2] == (503, "1")


@pytest.mark.parametrize("first_bytes", [b"", b"x"])
@pytest.mark.parametrize(
    ("path", "size"), [("/v1/recognize", 2**30 - 100), ("/v1/convert?format=vtt", 2**20)]
)
def test_uploads_that_only_promise_block_nobody(patient, path, size, first_bytes):
    with ExitStack() as idle:
        for _ in range(8):
            idle.enter_context(begin_upload(patient, size, path)).send(first_bytes)
        soon(lambda: patient.metric("signgloss_queue_requests") == 8)
        assert post(patient, content=VIDEO).status_code == 200
        with begin_stream(patient):
            pass


def test_a_slow_upload_outlasts_a_crowd_of_idle_ones(patient):
    with begin_upload(patient, len(VIDEO)) as phone, ExitStack() as crowd:
        phone.send(VIDEO[:1000])
        soon(lambda: patient.metric("signgloss_spool_bytes"))
        idle = [crowd.enter_context(begin_upload(patient, 10**6)) for _ in range(MOST_ARRIVING + 9)]
        assert refusal(idle[0])[:2] == (503, "1")
        assert patient.metric("signgloss_queue_requests") == MOST_ARRIVING
        assert post(patient, content=VIDEO).status_code == 200
        phone.send(VIDEO[1000:])
        assert Result(**json.load(phone.getresponse())).text == SAMPLE_TEXT


def test_a_slow_upload_waits_for_a_slot_that_was_taken_meanwhile(patient, tmp_path):
    with begin_upload(patient, len(VIDEO)) as phone:
        time.sleep(1.5)
        with every_slot_taken(patient, tmp_path):
            phone.send(VIDEO)
            soon(lambda: patient.metric("signgloss_spool_bytes") > len(VIDEO))
        assert phone.getresponse().status == 200


@pytest.fixture
def two_cores():
    """For the servers that a test starts, which then work on two videos at a time."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(usual)[:2])
    yield
    os.sched_setaffinity(0, usual)


@on_linux
def test_a_burst_of_large_videos_takes_the_memory_of_a_few(two_cores, tmp_path):
    large = [np.pad(each, ((0, 888), (0, 1728), (0, 0))) for each in pictures_of(SAMPLE)[:8]]
    video = write_video(tmp_path / "a.mp4", large).read_bytes()

    def peak_after(clients):
        answers = pool.map(lambda _: post(url, content=video).status_code, range(clients))
        assert list(answers) == [200] * clients
        return peak_megabytes(url.process.pid)

    with serving("demo", max_requests=16) as url, ThreadPoolExecutor(16) as pool:
        idle, one, burst = map(peak_after, (0, 1, 16))
    assert burst - idle < 5 * (one - idle)


@on_linux
def test_a_clip_or_a_refusal_does_not_wait_for_recordings(two_cores, tmp_path):
    video = slow_video(tmp_path, 50_000)
    with serving("demo", max_seconds=10**5) as url, ExitStack() as long:
        for _ in range(3):
            long.enter_context(begin_upload(url, len(video))).send(video)
        soon(lambda: url.metric("signgloss_queue_running") == 3)
        assert Client(url).recognize(VIDEO).text == SAMPLE_TEXT
        whole = write_video(tmp_path / "a.mp4", counting(60), 1, movflags="faststart").read_bytes()
        for query, content, cause in [
            ("", whole[:-50], "cut short"),
            ("crop=0,0,999,999", whole, "reaches outside"),
            ("phrase=NO-SUCH-GLOSS", whole, "NO-SUCH-GLOSS"),
        ]:
            assert cause in post(url, query, content=content, timeout=30).json()["detail"]
        soon(lambda: url.metric("signgloss_queue_running") == 3)


@on_linux
def test_recordings_wait_unopened_and_stop_waiting_when_their_client_leaves(two_cores, tmp_path):
    large = [np.pad(each, ((0, 888), (0, 1728), (0, 0))) for each in pictures_of(SAMPLE)[:9]]
    video = write_video(tmp_path / "a.mkv", large, times=[*range(8), 50_000]).read_bytes()
    with serving("demo", max_seconds=10**5) as url, ExitStack() as first:
        idle = peak_megabytes(url.process.pid)

        def peak_with(uploads, clients, running):
            for _ in range(clients):
                uploads.enter_context(begin_upload(url, len(video))).send(video)
            soon(lambda: url.metric("signgloss_queue_running") == running)
            # By the time of its answer, each of the others has been opened if it is to be.
            assert Client(url).recognize(VIDEO).text == SAMPLE_TEXT
            return peak_megabytes(url.process.pid) - idle

        one = peak_with(first, 1, running=1)
        with ExitStack() as others:
            # Two at a time have their start tried beside it.
            assert peak_with(others, 12, running=13) < 4 * one
        soon(lambda: url.metric("signgloss_queue_running") == 1)


def test_a_slow_but_steady_upload_and_stream_succeed(small):
    video = VIDEO + struct.pack(">I4s", 100_008, b"free") + bytes(100_000)
    with begin_upload(small, len(video)) as phone, begin_stream(small) as stream:
        for number, part in enumerate(batched(video, len(video) // 16, strict=False)):
            phone.send(bytes(part))
            stream.send(frame(number / 5))
            time.sleep(0.7 if number == 5 else 0.15)
        stream.send('{"type": "end"}')
        assert (phone.getresponse().status, ending(stream)) == (200, (None, 1000))


@pytest.mark.parametrize(
    ("send", "pause", "status"),
    [
        (lambda stream, number: stream.send(frame(number)), 1.1, 408),
        (lambda stream, _: stream.ping(), 0.1, 408),
        (lambda stream, _: stream.send("{}"), 0.1, 422),
        (lambda stream, number: stream.send(frame(number / 200)), 0.2, 413),
    ],
    ids=["rare frames", "pings", "text", "a slow clock"],
)
def test_a_stream_that_only_keeps_itself_alive_ends(small, send, pause, status):
    with begin_stream(small) as stream:
        with suppress(ConnectionClosed):
            for number in range(60):
                send(stream, number)
                time.sleep(pause)
        assert ending(stream) == (status, 1008)


def test_an_idle_stream_gives_its_slot_to_a_request_that_needs_it(patient):
    with begin_stream(patient) as first, begin_stream(patient) as second:
        assert Client(patient).recognize(VIDEO).text == SAMPLE_TEXT
        assert ending(first) == (503, 1013)
        second.send(frame(0))
        second.send('{"type": "end"}')
        assert ending(second) == (None, 1000)


def test_a_client_that_reads_no_answer_is_cut_off(small):
    with socket.create_connection(("127.0.0.1", httpx.URL(small).port), timeout=30) as deaf:
        deaf.sendall(b"GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n" * 600)

        def cut_off():
            with suppress(ConnectionError):
                return not deaf.send(b"\n")
            return True

        soon(cut_off)


def test_an_upload_that_stalls_or_trickles_times_out(small):
    with begin_upload(small, 10**5) as stalled, begin_upload(small, 10**5) as trickling:
        soon(lambda: small.metric("signgloss_queue_requests") == 2)

        def both_gone():
            with suppress(ConnectionError):
                trickling.send(b"x")
            return not small.metric("signgloss_queue_requests")

        soon(both_gone)
        assert refusal(stalled) == (408, None, "the upload stood still for 1.5 seconds")


@pytest.mark.parametrize("requests_before", [0, 1])
def test_a_connection_that_never_finishes_its_headers_is_closed(small, requests_before):
    with closing(http.client.HTTPConnection(small.removeprefix("http://"), timeout=30)) as idle:
        idle.connect()
        for _ in range(requests_before):
            idle.request("GET", "/healthz")
            idle.getresponse().read()
        idle.send(b"POST /v1/recognize HTTP/1.1\r\n")
        assert idle.sock.recv(1) == b""


def test_a_refusal_waits_for_a_client_that_first_sends_everything(small):
    with begin_upload(small, 30 * 10**5) as slow:
        for _ in range(30):
            slow.send(bytes(10**5))
            time.sleep(0.1)
        assert refusal(slow)[0] == 413


def test_overload_gives_the_lone_answer_or_a_503_and_clients_get_through(small, demo):
    expected = demo.recognize(SAMPLE)
    with ThreadPoolExecutor(20) as pool, httpx.Client() as http:
        send = lambda _: http.post(f"{small}/v1/recognize", content=VIDEO, timeout=60)  # noqa: E731
        responses = list(pool.map(send, range(80)))
        assert {response.status_code for response in responses} == {200, 503}
        assert all(Result(**r.json()) == expected for r in responses if r.is_success)
        assert list(pool.map(Client(small).recognize, [VIDEO] * 5)) == [expected] * 5


def test_sigterm_finishes_what_it_can_and_tells_the_rest_to_retry(tmp_path):
    with serving("demo", drain_seconds=3) as url, ThreadPoolExecutor(1) as pool:
        endless = pool.submit(post, url, content=slow_video(tmp_path, 3500))
        with begin_upload(url, len(VIDEO)) as short, begin_stream(url) as stream:
            stream.send(frame(0))
            stream.send(frame(3500))
            soon(lambda: url.metric("signgloss_queue_requests") == 3)
            url.process.terminate()
            soon(lambda: "Waiting for connections" in url.log())
            with pytest.raises(httpx.ConnectError):
                httpx.get(f"{url}/readyz")
            short.send(VIDEO)
            assert short.getresponse().status == 200
            assert ending(stream) == (None, 1012)
        assert endless.result().json()["detail"] == "the service is stopping"
        assert url.process.wait(20) == 0


@pytest.fixture
def here():
    """A service in this process, whose parts can be made to fail."""
    app = create_app(Settings(model="demo", poll_seconds=0.05))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def health(url):
    return {httpx.get(f"{url}/{path}").status_code for path in ("healthz", "readyz")}


def test_readiness_follows_whether_the_runtime_still_works(here, monkeypatch):
    working, failures = Graph.__call__, []

    # No real fault can be had on demand, so the graphs are made to report one.
    def failing(graph, value):
        if failures and failures.pop():
            raise DeviceError("CUDA failure 700")
        return working(graph, value)

    monkeypatch.setattr(Graph, "__call__", failing)
    failures[:] = [True]
    assert (post(here, content=VIDEO).status_code, health(here)) == (503, {200})
    failures[:] = [True] * 10**6
    assert (post(here, content=VIDEO).status_code, health(here)) == (503, {503})
    failures.clear()
    soon(lambda: health(here) == {200})
    assert post(here, content=VIDEO).status_code == 200


@pytest.mark.parametrize(
    ("part", "error"),
    [
        ("signgloss.model.features.pictures.Pictures.features", MemoryError()),
        ("signgloss.model.features.pictures.Pictures.features", OSError(errno.ENOMEM, "no memory")),
        ("signgloss.model.engine.sessions.Sessions.encode", RuntimeError("can't start new thread")),
        ("onnxruntime.InferenceSession.run", Exception("CUDA failure 2: out of memory")),
    ],
)
def test_a_shortage_is_a_logged_503_and_passes(here, monkeypatch, caplog, part, error):
    with monkeypatch.context() as patch:
        patch.setattr(part, Mock(side_effect=error))
        response = post(here, content=VIDEO)
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        with begin_stream(here) as stream:
            stream.send(frame(0))
            stream.send(frame(1))
            assert ending(stream) == (503, 1013)
        assert health(here) == {200}
    assert caplog.text.count("short of memory") == 2
    assert post(here, content=VIDEO).status_code == 200


@on_linux
def test_good_video_under_a_real_memory_cap_is_a_503_until_the_cap_goes(tmp_path):
    video = write_video(tmp_path / "4k.mp4", [np.zeros((2160, 3840, 3), np.uint8)] * 2).read_bytes()
    with serving("demo") as url, ThreadPoolExecutor(8) as pool:
        pid, before = url.process.pid, resource.getrlimit(resource.RLIMIT_AS)
        used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(pid, resource.RLIMIT_AS, (used + 60 * 2**20, before[1]))
        statuses = set(pool.map(lambda _: post(url, content=video).status_code, range(8)))
        assert statuses - {200} == {503}
        assert "short of memory" in url.log()
        resource.prlimit(pid, resource.RLIMIT_AS, before)
        assert (post(url, content=video).status_code, health(url)) == (200, {200})


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 1.5),
        ({"cpu.max": "max 100000\n"}, float("inf")),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, float("inf")),
    ],
)
def test_a_containers_cpu_quota_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == cores
