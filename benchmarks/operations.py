"""The service under overload, bursts, redeploys and killed deploys, on loopback. Linux only.

python benchmarks/operations.py [--video FILE] [--model M] [--seconds 15]
"""

import argparse
import asyncio
import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measuring import repeated

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import COMMAND, SAMPLE, changed_demo, peak_megabytes, post, serving, soon

from signgloss import Client, Recognizer
from signgloss.model.folder import ModelFolder
from signgloss.service.store import Store


async def ask(url, path, body=b""):
    """A bare request, so that making the load takes little of the cores that serve it."""
    reader, writer = await asyncio.open_connection(*url.removeprefix("http://").split(":"))
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}"
    writer.write(f"{head}\r\n\r\n".encode() + body)
    headers = (await reader.readuntil(b"\r\n\r\n")).decode()
    content = await reader.readexactly(int(headers.split("content-length: ")[1].split()[0]))
    writer.transport.abort()
    return int(headers.split()[1]), content


async def throughput(url, video, clients, seconds):
    began = time.perf_counter()

    async def client():
        done = 0
        while time.perf_counter() < began + seconds:
            done += (await ask(url, "/v1/recognize", video))[0] == 200
        return done

    done = await asyncio.gather(*(client() for _ in range(clients)))
    return sum(done) / (time.perf_counter() - began)


async def overload(url, video, seconds):
    alone = await ask(url, "/v1/recognize", video)
    rates = {n: await throughput(url, video, n, seconds / 3) for n in (1, 2, 4, 8)}
    peak, sent, health = max(rates.values()), [], []
    print("answers a second by clients:", {n: round(rate, 1) for n, rate in rates.items()})
    began = time.perf_counter()

    async def poll():
        while (asked := time.perf_counter()) < began + seconds:
            assert (await ask(url, "/healthz"))[0] == 200
            health.append(1000 * (time.perf_counter() - asked))
            await asyncio.sleep(0.05)

    polling = asyncio.create_task(poll())
    for at in np.arange(0, seconds, 1 / (10 * peak)):
        await asyncio.sleep(began + at - time.perf_counter())
        sent.append(asyncio.create_task(ask(url, "/v1/recognize", video)))
    answers = await asyncio.gather(*sent)
    rate = answers.count(alone) / (time.perf_counter() - began)
    await polling
    kinds = Counter("same as alone" if answer == alone else answer[0] for answer in answers)
    print(f"at {10 * peak:.0f} requests a second: {dict(kinds)}; {rate / peak:.0%} of the peak")
    print(f"/healthz: median {np.median(health):.0f} ms, worst {max(health):.0f} ms")


def bursts(folder, video, model):
    """Sixteen uploads at once: the video, or copies of it joined to nearly 30 or 60 seconds."""
    length = Recognizer(model).recognize(video).duration
    clip, recording = (
        repeated(video, int(seconds / length), folder / f"{seconds}.mp4") for seconds in (29, 60)
    )
    for name, videos in {
        "the video": [video] * 16,
        "recordings": [recording] * 16,
        "4 recordings and 12 long clips": [recording] * 4 + [clip] * 12,
    }.items():
        with serving(model, max_requests=16) as url, ThreadPoolExecutor(16) as pool:
            send = lambda path: post(url, "", content=path.read_bytes(), timeout=None)  # noqa: E731
            began = time.perf_counter()
            assert all(answer.is_success for answer in pool.map(send, videos))
            spent = time.perf_counter() - began
            print(f"{name}: {spent:.1f} s, {peak_megabytes(url.process.pid)} MB")


def redeploys(folder, video):
    store, stop = Store(folder / "store"), threading.Event()
    store.deploy(ModelFolder("demo"), "default")

    def megabytes():
        """The mean over three seconds, since requests come and go."""
        sizes = [time.sleep(0.1) or url.metric("process_resident_memory_bytes") for _ in range(30)]
        return np.mean(sizes) / 1e6

    with serving(store.path, poll_seconds=0.2) as url, ThreadPoolExecutor(4) as pool:
        client = Client(url, retry_for=0)
        steady = lambda: [client.recognize(video).text for _ in iter(stop.is_set, True)]  # noqa: E731
        load = [pool.submit(steady) for _ in range(4)]
        try:
            time.sleep(5)
            before = megabytes()
            for change in range(20):
                if change % 2:
                    store.roll_back("default")
                elif change == 10:
                    arrive_damaged(store, folder)
                    soon(lambda: url.metric("signgloss_model_refused"))
                    continue
                else:
                    store.deploy(ModelFolder(changed_demo(folder / f"v{change}")), "default")
                soon(lambda: client.served().version == store.current("default"))
            after = megabytes()
        finally:
            stop.set()
        texts = Counter(text for each in load for text in each.result())
    print(f"20 changes: {dict(texts)}, none failed; {before:.0f} MB before and {after:.0f} after")


def arrive_damaged(store, folder):
    model = changed_demo(folder / "damaged")
    version, history = ModelFolder(model).id.version, store.histories()["default"]
    (shutil.copytree(model, store.folder(version)) / "sequence.onnx").write_bytes(b"cut")
    index = folder / "index"
    index.write_text(json.dumps({"format": 1, "models": {"default": [*history, version]}}))
    index.replace(store.path / "store.json")


def killed_deploys(folder):
    store, rng, outcomes = Store(folder / "killed"), random.Random(0), Counter()
    store.deploy(ModelFolder("demo"), "default")
    for attempt in range(30):
        model = changed_demo(folder / f"k{attempt}")
        version = ModelFolder(model).id.version
        command = [*COMMAND, "deploy", model, "--store", store.path]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            # The writing takes milliseconds, and a kill before it shows nothing.
            while not store.folder(version).exists() and job.poll() is None:
                time.sleep(0.0005)
            time.sleep(rng.uniform(0, 0.03))
            job.kill()
        current = store.current("default")
        assert Recognizer(store.folder(current)).recognize(SAMPLE).model.version == current
        outcomes["new" if current == version else "old"] += 1
    print(f"30 deploys killed while writing left a version that answers: {dict(outcomes)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, default=SAMPLE)
    parser.add_argument("--model", default="demo", help="for the overload and the bursts")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--only", choices=["overload", "bursts", "redeploys", "kills"])
    arguments = parser.parse_args()
    video = arguments.video.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only in (None, "overload"):
            with serving(arguments.model) as url:
                asyncio.run(overload(url, video, arguments.seconds))
        if arguments.only in (None, "bursts"):
            bursts(Path(folder), arguments.video, arguments.model)
        if arguments.only in (None, "redeploys"):
            redeploys(Path(folder), video)
        if arguments.only in (None, "kills"):
            killed_deploys(Path(folder))


if __name__ == "__main__":
    main()
