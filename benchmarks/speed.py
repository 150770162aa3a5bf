"""signgloss over HTTP against the same network run as research code runs it.

    python benchmarks/speed.py VIDEO...

The network is `resnet18` at 224 px with 1,296 classes. It is trained for one step, since its
speed does not depend on what it knows.
"""

import argparse
import csv
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import torch

from signgloss import Client
from signgloss.cli.console import progress_bars
from signgloss.model.decoder import beam_search
from signgloss.model.folder import ModelFolder
from signgloss.model.options import Excerpt
from signgloss.model.sessions import Sessions
from signgloss.model.video import read_pictures
from signgloss.training.export import export
from signgloss.training.recipe import load_recipe
from signgloss.training.run import Run
from signgloss.training.train import train

GLOSSES = 1295
A_SENTENCE = 5


def build_model(video, folder):
    """A run and its export, from a corpus of one second of the video under made-up labels."""
    glosses = [f"G{number}" for number in range(GLOSSES)]
    labels = [" ".join(glosses[at : at + A_SENTENCE]) for at in range(0, GLOSSES, A_SENTENCE)]
    for split, rows in {"train": labels, "dev": labels[:1]}.items():
        with (folder / f"{split}.csv").open("w", newline="") as manifest:
            csv.writer(manifest).writerows(
                [("video", "end", "glosses"), *((video.resolve(), 1, row) for row in rows)]
            )
    recipe = load_recipe("resnet18", ["rounds=0", "model.fps=25"])
    with progress_bars() as progress:
        train(folder, folder / "run", recipe, progress, max_steps=1)
        export(folder / "run", folder / "model", progress)


def research_frames(video, spec):
    """OpenCV, taking the frames and region that signgloss takes."""
    capture = cv2.VideoCapture(str(video))
    fps, frames, decoded = capture.get(cv2.CAP_PROP_FPS), [], 0
    while (picture := capture.read()[1]) is not None:
        decoded += 1
        due = math.ceil(decoded / fps * spec.fps - 0.45) - len(frames)
        if due > 0:
            rows, columns = picture.shape[:2]
            height = min(rows, round(columns / spec.aspect))
            width = min(columns, round(rows * spec.aspect))
            region = picture[(rows - height) // 2 :, (columns - width) // 2 :][:height, :width]
            scaled = cv2.resize(region, (spec.resize, spec.resize))
            frames += [cv2.cvtColor(scaled, cv2.COLOR_BGR2RGB)] * due
    return spec.centre(np.stack(frames))


@torch.no_grad()
def research_recognise(network, video, spec):
    """Eager fp32, the whole clip as one (frames, 3, size, size) tensor."""
    clip = torch.from_numpy(research_frames(video, spec)).permute(0, 3, 1, 2).contiguous()
    mean, scale = (each[:, None, None] for each in (network.spatial.mean, network.spatial.scale))
    features = network.spatial.backbone((clip - mean) * scale)
    beam_search(network.sequence.alone(features).numpy())
    return features.numpy()


@contextmanager
def served(model):
    command = [sys.executable, "-m", "signgloss", "serve", model, "--port", "0", "--device", "cpu"]
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **output) as server:
        try:
            found = (re.search(r"http://\S+", line) for line in server.stderr)
            yield Client(next(filter(None, found)).group())
        finally:
            server.terminate()


def seconds(work, *arguments):
    time.sleep(0.3)  # PyTorch's idle threads spin for a while.
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def compare(videos, folder, repeats):
    network, model = Run(folder / "run").load_best(), ModelFolder(folder / "model")
    spec, sessions = model.card.input, Sessions(model, "cpu", None)
    print(f"Frame encoder: {sessions.precision}. Median of {repeats} alternating runs.\n")
    print("| Clip | Frames | Research code | signgloss over HTTP | Ratio | Feature cosine |")
    print("|---|---|---|---|---|---|")
    with served(folder / "model") as client:
        for video in videos:
            # This also warms both up.
            theirs = research_recognise(network, video, spec)
            client.recognize(video)
            pictures = spec.centre(np.stack(list(read_pictures(video, spec, Excerpt()))))
            ours = sessions.encode(np.ascontiguousarray(pictures)).result()
            if len(ours) != len(theirs):
                sys.exit(f"{video}: signgloss reads {len(ours)} frames and OpenCV {len(theirs)}")
            cosine = torch.cosine_similarity(torch.tensor(ours), torch.tensor(theirs)).mean()
            pairs = [
                (
                    seconds(research_recognise, network, video, spec),
                    seconds(client.recognize, video),
                )
                for _ in range(repeats)
            ]
            slow, fast = map(statistics.median, zip(*pairs, strict=True))
            print(
                f"| {video.name} | {len(ours)} | {slow:.2f} s | {fast:.2f} s "
                f"| {slow / fast:.1f} | {cosine:.3f} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", nargs="+", type=Path, help="the first sets the aspect ratio")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--build-in", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.build_in:
        build_model(arguments.videos[0], arguments.build_in)
        return
    with tempfile.TemporaryDirectory() as scratch:
        # Training retunes the allocator, which research code does not, so it gets its own process.
        subprocess.run([sys.executable, *sys.argv, "--build-in", scratch], check=True)
        compare(arguments.videos, Path(scratch), arguments.repeats)


if __name__ == "__main__":
    main()
