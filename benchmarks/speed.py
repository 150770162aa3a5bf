"""signgloss against other ways to serve the same network, all over HTTP. Linux only.

    python benchmarks/speed.py VIDEO... [--rivals "OpenVINO int8"] [--throughput]

The first video, of five seconds or more, sets the aspect ratio and is used for throughput. Each
network has 1,296 classes and is trained for one step, since its speed does not depend on what it
knows. Every frame of the same region is encoded.
"""

import argparse
import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import av
import numpy as np
from measuring import alternating, row, seconds
from rivals import RIVALS
from servers import COMMAND, OURS, ask, pictures_of, started, write_plain_int8

from signgloss.model.engine.sessions import Sessions
from signgloss.model.folder import ModelFolder
from signgloss.model.search.timing import steps_in

NETWORKS = {
    "googlenet": ("paper", 25, "model.pretrained=false"),
    "resnet18": ("resnet18", 25),
    "quick": ("quick", 5, "warmup.frozen_views=0"),
}
GLOSSES = 1295
STAGES = ("upload", "decode", "scale", "encode", "sequence", "search")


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
    write_plain_int8(folder, pictures_of(folder / "model", video))


def agreement(model, video):
    """The frames read, and the mean cosine between their int8 and fp32 features."""
    pictures, folder = pictures_of(model, video), ModelFolder(model)
    some = np.ascontiguousarray(pictures[:: 1 + len(pictures) // 16])
    a, b = (Sessions(folder, "cpu", each).encode(some).result() for each in ("int8", "fp32"))
    return len(pictures), np.mean((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1)))


def seconds_by_stage(url):
    return np.array([url.metric("signgloss_stage_seconds_total", stage=each) for each in STAGES])


def merely_decode(video):
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        return sum(1 for _ in container.decode(video=0))


def latencies(servers, folder, videos, repeats):
    ours, *rivals = servers.values()
    row("Clip", "Frames", "Cosine", *servers, "FFmpeg decoding", " / ".join(STAGES))
    for video in videos:
        frames, cosine = agreement(folder / "model", video)
        if (steps := ask(rivals[-1], video)["steps"]) != steps_in(frames):
            sys.exit(f"{video}: OpenCV reads {steps} steps and signgloss {steps_in(frames)}")
        before = seconds_by_stage(ours)
        works = {kind: partial(ask, url, video) for kind, url in servers.items()}
        taken = alternating(works | {"FFmpeg": partial(merely_decode, video)}, repeats)
        stages = seconds_by_stage(ours) - before
        cells = (f"{each:.3f} s, {ratio:.2f}x" for each, ratio in taken)
        shares = " / ".join(f"{each:.0%}" for each in stages / stages.sum())
        row(video.name, frames, f"{cosine:.3f}", *cells, shares)


def clips_a_second(url, video, clients, clips):
    with ThreadPoolExecutor(clients) as pool:
        return clips / seconds(lambda: list(pool.map(partial(ask, url), [video] * clips)))


def throughput(servers, video):
    row("", "First answer", "Clips a second, 1 client", "8 clients", "Peak MB, 1", "8")
    for kind, url in servers.items():
        alone = url.peak_megabytes()
        rates = (f"{clips_a_second(url, video, n, 2 * n):.2f}" for n in (1, 8))
        row(kind, f"{url.first_answer:.1f} s", *rates, alone, url.peak_megabytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--throughput", action="store_true", help="also with eight clients")
    parser.add_argument("--keep", type=Path, default=Path("runs/speed"), help="for the networks")
    parser.add_argument("--repeats", type=int, default=5, help="0 only builds the networks")
    arguments = parser.parse_args()
    first = arguments.videos[0]
    for network in arguments.networks:
        if not (folder := arguments.keep / network).joinpath("plain.int8.onnx").exists():
            build(network, first, folder)
        if not arguments.repeats:
            continue
        print(f"\n{network}: medians of {arguments.repeats} alternating runs")
        with ExitStack() as stack:
            servers = {
                kind: stack.enter_context(started(kind, folder, first, "--precision", "int8"))
                for kind in [OURS, *arguments.rivals]
            }
            if arguments.throughput:
                throughput(servers, first)
            latencies(servers, folder, arguments.videos, arguments.repeats)


if __name__ == "__main__":
    main()
