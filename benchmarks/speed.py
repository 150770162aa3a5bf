"""signgloss against four other ways to serve the same network, all over HTTP. Linux only.

    python benchmarks/speed.py VIDEO...

The first video, of five seconds or more, sets the aspect ratio and is used for throughput. Each
network has 1,296 classes and is trained for one step, since its speed does not depend on what it
knows. Every frame is encoded.
"""

import argparse
import csv
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from rivals import RIVALS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import COMMAND, Served, soon

from signgloss import Recognizer
from signgloss.model.engine.sessions import Sessions
from signgloss.model.folder import ModelFolder
from signgloss.model.search.timing import steps_in
from signgloss.options import Excerpt
from signgloss.training.export.precisions import quantise
from signgloss.video import read_pictures

NETWORKS = {
    "googlenet": ("paper", 25, "model.pretrained=false"),
    "resnet18": ("resnet18", 25),
    "quick": ("quick", 5, "warmup.frozen_views=0"),
}
GLOSSES, OURS, THIRD = 1295, "signgloss", "a third of the frames"
STAGES = ("upload", "decode", "scale", "encode", "sequence", "search")


def pictures_of(model, video):
    spec = model.card.input
    return spec.centre(np.stack(list(read_pictures(video, spec, Excerpt()))))


def build(network, video, folder):
    """A run and its export, from a corpus of the one video under made-up labels."""
    recipe, fps, *settings = NETWORKS[network]
    glosses = [f"G{number}" for number in range(GLOSSES)]
    labels = [" ".join(glosses[at : at + fps]) for at in range(0, GLOSSES, fps)]
    folder.mkdir(parents=True)
    for split, rows in {"train": labels, "dev": labels[:1]}.items():
        with (folder / f"{split}.csv").open("w", newline="") as manifest:
            lines = [("video", "end", "glosses"), *((video.resolve(), 5, row) for row in rows)]
            csv.writer(manifest).writerows(lines)
    settings += ["rounds=0", f"model.fps={fps}", "warmup.batch_size=1", "augment.flip=false"]
    options = ["--recipe", recipe, "--max-steps", "1", "--device", "cpu"]
    options += [f"--set={each}" for each in settings]
    subprocess.run([*COMMAND, "train", folder, "--out", folder / "run", *options], check=True)
    subprocess.run([*COMMAND, "export", folder / "run", "--out", folder / "model"], check=True)
    # Export's widened first layer suits ONNX Runtime, and slows OpenVINO by a quarter.
    pictures = pictures_of(ModelFolder(folder / "model"), video)
    quantise(folder / "model/encoder.fp32.onnx", folder / "plain.int8.onnx", pictures)
    card = shutil.copytree(folder / "model", folder / "third") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"cascade": {"strides": [3]}}))


@contextmanager
def started(kind, folder, video):
    """A server that has answered once, and how long after its start that was."""
    command = [sys.executable, Path(__file__).with_name("rivals.py"), kind, folder]
    if kind not in RIVALS:
        model = folder / ("model" if kind == OURS else "third")
        command = [
            *COMMAND,
            "serve",
            model,
            "--port",
            "0",
            "--device",
            "cpu",
            "--precision",
            "int8",
        ]
    began = time.perf_counter()
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            url = Served(soon(lambda: re.search(r"http://[\d.:]+", Path(log.name).read_text()))[0])
            with httpx.Client(base_url=url, timeout=600) as url.http:
                ask(url, video)
                url.process, url.first_answer = process, time.perf_counter() - began
                yield url
        finally:
            process.terminate()


def ask(url, video):
    return url.http.post("/v1/recognize", content=video.read_bytes()).raise_for_status().json()


def seconds(work):
    time.sleep(0.2)  # Idle threads of PyTorch and ONNX Runtime spin for a while.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def alternating(works, repeats):
    rounds = [[seconds(work) for work in works.values()] for _ in range(repeats)]
    return dict(zip(works, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def peak_megabytes(url):
    return (
        int(Path(f"/proc/{url.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def agreement(model, video):
    """The frames read, and the mean cosine between their int8 and fp32 features."""
    pictures = pictures_of(model, video)
    some = np.ascontiguousarray(pictures[:: 1 + len(pictures) // 16])
    a, b = (Sessions(model, "cpu", each).encode(some).result() for each in ("int8", "fp32"))
    return len(pictures), np.mean((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1)))


def latencies(servers, folder, videos, repeats):
    model, ours = ModelFolder(folder / "model"), servers[OURS]
    row("Clip", "Frames", "Cosine", *servers, " / ".join(STAGES))
    for video in videos:
        frames, cosine = agreement(model, video)
        if (steps := ask(servers["OpenVINO int8"], video)["steps"]) != steps_in(frames):
            sys.exit(f"{video}: OpenCV reads {steps} steps and signgloss {steps_in(frames)}")
        spent = lambda: [ours.metric("signgloss_stage_seconds_total", stage=s) for s in STAGES]  # noqa: E731
        before = spent()
        taken = alternating({k: partial(ask, url, video) for k, url in servers.items()}, repeats)
        stages = np.subtract(spent(), before)
        cells = (f"{each:.3f} s, {each / taken[OURS]:.2f}x" for each in taken.values())
        shares = " / ".join(f"{each:.0%}" for each in stages / stages.sum())
        row(video.name, frames, f"{cosine:.3f}", *cells, shares)


def clips_a_second(url, video, clients, clips):
    with ThreadPoolExecutor(clients) as pool:
        return clips / seconds(lambda: list(pool.map(partial(ask, url), [video] * clips)))


def compare(folder, videos, repeats):
    video = videos[0]
    with ExitStack() as stack:
        kinds = [OURS, *RIVALS, THIRD]
        servers = {kind: stack.enter_context(started(kind, folder, video)) for kind in kinds}
        alone = {kind: peak_megabytes(url) for kind, url in servers.items()}
        row("", "First answer", "Clips a second, 1 client", "8 clients", "Peak MB, 1", "8")
        for kind, url in servers.items():
            clips = 8 if kind in list(RIVALS)[:3] else 24
            rates = clips_a_second(url, video, 1, clips // 4), clips_a_second(url, video, 8, clips)
            first = f"{url.first_answer:.1f} s"
            row(kind, first, *(f"{rate:.2f}" for rate in rates), alone[kind], peak_megabytes(url))
        latencies(servers, folder, videos, repeats)
        local = Recognizer(folder / "model", device="cpu", precision="int8")
        works = {
            "http": partial(ask, servers[OURS], video),
            "local": partial(local.recognize, video),
        }
        taken = alternating(works, 3 * repeats)
        print(f"HTTP adds {taken['http'] / taken['local'] - 1:.1%} to Recognizer")
        loads = {each: partial(clips_a_second, servers[OURS], video, each, 16) for each in (1, 8)}
        taken = alternating(loads, repeats)
        print(f"Eight clients get {taken[1] / taken[8]:.2f} times the throughput of one")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--keep", type=Path, default=Path("runs/speed"), help="for the networks")
    parser.add_argument("--repeats", type=int, default=5, help="0 only builds the networks")
    arguments = parser.parse_args()
    for network in arguments.networks:
        if not (folder := arguments.keep / network).joinpath("third").exists():
            build(network, arguments.videos[0], folder)
        if arguments.repeats:
            print(f"\n{network}: medians of {arguments.repeats} alternating runs")
            compare(folder, arguments.videos, arguments.repeats)


if __name__ == "__main__":
    main()
