"""Whatever is sent, the service names the cause and carries on."""

import io
import os
import random
import resource
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import httpx
import numpy as np
import pytest
from PIL import Image
from support import SAMPLE, SAMPLE_TEXT, counting, pictures_of, post, serving, soon, write_video

from signgloss import Client, Limits, Recognizer, VideoLimitError
from signgloss.model.meter import Meter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def capped():
    """A service that has 1 GiB to allocate beyond what it starts with."""
    with serving("demo", max_beam_width=50) as url:
        Client(url).recognize(SAMPLE)
        status = Path(f"/proc/{url.process.pid}/status").read_text()
        cap = 1024 * int(status.partition("VmData:")[2].split()[0]) + 2**30
        resource.prlimit(url.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield url
        assert Client(url).recognize(SAMPLE).text == SAMPLE_TEXT


def spoil(video, rng):
    """Cut short, overwritten, or with a stretch missing. Headers are hit most."""
    spoilt = bytearray(video)
    for _ in range(rng.choice([1, 1, 3, 10])):
        place = rng.randrange(min(len(spoilt), rng.choice([200, 1500, len(spoilt)])) or 1)
        size = rng.choice([1, 4, 4, 64])
        spoilt[place : place + size] = rng.choice(
            [rng.randbytes(size), b"\xff" * size, bytes(size), b""]
        )
    return video[: rng.randrange(len(video))] if rng.random() < 0.25 else bytes(spoilt)


def test_a_thousand_spoilt_videos_get_an_answer_or_a_cause(capped, tmp_path):
    pictures = [picture[::3, ::3] for picture in pictures_of(SAMPLE)[:8]]
    kinds = {"mp4": "libx264", "mov": "libx265", "webm": "vp9", "mkv": "libx264", "avi": "mpeg4"}
    kinds |= {"ts": "libx264", "flv": "flv", "wmv": "wmv2"}
    videos = [
        write_video(tmp_path / f"a.{k}", pictures, codec=c).read_bytes() for k, c in kinds.items()
    ]

    def send(seed):
        video = spoil(videos[seed % len(videos)], random.Random(seed))
        # A changed timestamp can make an hour of video, which is no fault but takes its time.
        response = http.post("/v1/recognize?end=3", content=video)
        assert response.status_code in (200, 413, 415, 422), (seed, response.text)
        assert response.is_success or response.json()["detail"]
        return response.status_code

    with httpx.Client(base_url=capped, timeout=60) as http, ThreadPoolExecutor(3) as pool:
        statuses = Counter(pool.map(send, range(1000)))
    assert min(statuses[200], statuses[415], statuses[422]) > 0


def test_schemathesis_finds_no_fault(capped, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{capped}/openapi.json"]
    options = ["--checks", f"{checks},response_schema_conformance", "--seed", "0", "-n", "30"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert capped.metric("signgloss_requests_total", route="/v1/recognize") > 30


def grey(width, height, frames=1):
    return [np.full((height, width, 3), 90, np.uint8)] * frames


def test_a_picture_past_4k_is_refused_at_the_start_or_later(capped, tmp_path):
    def joined(*sizes):
        path = tmp_path / "joined.mkv"
        with av.open(path, "w") as container:
            stream = container.add_mux_stream("mjpeg", 10, width=sizes[0][0], height=sizes[0][1])
            for at, size in enumerate(sizes):
                jpeg = io.BytesIO()
                Image.new("L", size).save(jpeg, "JPEG")
                packet = av.Packet(jpeg.getvalue())
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 10), True
                packet.pts, packet.dts, packet.duration = at, at, 1
                container.mux(packet)
        return post(capped, content=path.read_bytes())

    assert joined((2160, 4096)).status_code == 200
    for sizes in (
        [(4096, 2200)],
        [(64, 64), (4096, 2200)],
        [(12000, 12000)],
        [(64, 64), (12000, 12000)],
    ):
        response = joined(*sizes)
        assert response.status_code == 413, (sizes, response.text)
        assert "past the limit of 8847360 pixels" in response.json()["detail"]


def test_a_rate_past_240_is_refused_whatever_the_header_says(capped, tmp_path):
    slow_motion = write_video(tmp_path / "a.mkv", grey(32, 32, 300), 240)
    assert post(capped, content=slow_motion.read_bytes()).status_code == 200
    times = [0, 1, 2, *(3 + at / 500 for at in range(100))]
    burst = write_video(tmp_path / "b.mkv", grey(32, 32, len(times)), 10, times=times)
    assert "240 frames a second" in post(capped, content=burst.read_bytes()).json()["detail"]
    assert "at most 50" in post(capped, "top_k=51", content=b"").json()["detail"]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_long_video_is_refused_before_it_is_recognised(tmp_path, suffix):
    path, meter = write_video(tmp_path / f"a.{suffix}", counting(1) * 100, 1), Meter()
    recognizer = Recognizer("demo", limits=Limits(seconds=30))
    with pytest.raises(VideoLimitError, match="30 seconds"):
        recognizer.recognize(path, meter=meter)
    assert meter.frames <= 110
    assert recognizer.recognize(path, start=72).duration == 28


def test_start_cannot_ask_for_more_decoding_than_the_limit(capped, tmp_path):
    video = write_video(tmp_path / "a.ts", counting(3), 1).read_bytes()
    assert "reaching start" in post(capped, "start=4000", content=video).json()["detail"]


def test_a_playlist_opens_nothing_and_no_upload_is_left_behind(capped, tmp_path):
    # Opening a pipe that nobody writes to would hang.
    os.mkfifo(bait := tmp_path / "bait.ts")
    for playlist in (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile://{bait}\n#EXT-X-ENDLIST\n",
        f"ffconcat version 1.0\nfile {bait}\n",
    ):
        large = playlist + "#\n" * 10**6
        for request in ({"files": {"video": ("a.mp4", large)}}, {"content": large}):
            assert post(capped, **request, timeout=20).status_code == 415

    def spooled():
        held = Path(f"/proc/{capped.process.pid}/fd").iterdir()
        return [path for path in held if os.path.realpath(path).endswith("(deleted)")]

    soon(lambda: not spooled())
