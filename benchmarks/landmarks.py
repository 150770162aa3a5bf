"""Our landmarks beside MediaPipe Holistic's: agreement on the same frames, and speed.

python3.12 -m venv reference && reference/bin/pip install mediapipe==0.10.21
python benchmarks/landmarks.py agreement VIDEO... --python reference/bin/python
python benchmarks/landmarks.py speed VIDEO... --python reference/bin/python --model MODEL
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import post, serving

from signgloss.model.features.hands import layout
from signgloss.model.features.hands.networks import Networks
from signgloss.model.features.hands.tracker import Tracker
from signgloss.model.folder import ModelFolder
from signgloss.options import Excerpt
from signgloss.training.landmarks import landmark_files
from signgloss.video import read_frames
from signgloss.video.geometry import Orientation


def holistic(python, *task):
    script = Path(__file__).with_name("holistic.py")
    done = subprocess.run([python, script, *map(str, task)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def time_holistic(python, video, fps):
    """{frames, wall, cpu}, in seconds and with decoding."""
    return json.loads(holistic(python, "seconds", video, fps))


def time_request(url, video):
    began = time.perf_counter()
    post(url, "", content=video.read_bytes()).raise_for_status()
    return time.perf_counter() - began


def speed(model, videos, python):
    """A whole request of ours against Holistic's landmarks alone, in alternating runs."""
    fps = ModelFolder(model).card.input.fps
    print("| Video | signgloss over HTTP | Holistic | Ratio |\n|---|---|---|---|")
    with serving(model) as url:
        for video in videos:
            time_request(url, video)
            rounds = [
                (time_request(url, video), time_holistic(python, video, fps)["wall"])
                for _ in range(5)
            ]
            ours, theirs = np.median(rounds, axis=0)
            print(f"| {video.name} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.2f} |")


def reference_points(python, frames):
    """(frames, 75, 2) in picture heights."""
    orientation = Orientation.of(frames[0].picture)
    width, height = orientation.display_size(frames[0])
    pictures = [orientation.apply(each.picture.to_ndarray(format="rgb24")) for each in frames]
    with TemporaryDirectory() as folder:
        given, found = Path(folder, "pictures.npy"), Path(folder, "points.npy")
        np.save(given, pictures)
        holistic(python, "landmarks", given, found)
        return np.load(found) * (width / height, 1)


def agreement(networks, videos, python, fps):
    counts, hand_errors, body_errors = Counter(), [], []
    for video in videos:
        frames = list(read_frames(video, fps, Excerpt()))
        rows = np.array(list(map(Tracker(networks).track, frames)))
        *hands, pose = np.split(reference_points(python, frames), [21, 42], axis=1)
        for side, (columns, theirs) in enumerate(zip(layout.HANDS, hands, strict=True)):
            shoulder, wrist, finger, hip = pose[:, np.add([11, 15, 19, 23], side), 1].T
            raised = (finger < shoulder + 0.7 * (hip - shoulder)) & (wrist < 1)
            by_us = raised & (rows[:, columns.score] > 0)
            by_them = raised & np.isfinite(theirs[:, 0, 0])
            counts.update(raised=raised.sum(), ours=by_us.sum(), theirs=by_them.sum())
            ours = rows[:, columns.points].reshape(-1, 21, 3)[..., :2]
            diagonal = np.linalg.norm(np.ptp(theirs, axis=1), axis=1)
            hand_errors += list((distance(ours, theirs) / diagonal)[by_us & by_them])
        body = rows[:, layout.BODY].reshape(-1, 15, 3)[:, [layout.NOSE, *layout.SHOULDERS], :2]
        errors = distance(body, pose[:, [0, 11, 12]]) / distance(pose[:, [11]], pose[:, [12]])
        body_errors += list(errors[(rows[:, layout.BODY_FOUND] > 0) & np.isfinite(errors)])
    if not hand_errors:
        raise SystemExit("there is no frame in which both found a raised hand")
    ours, theirs = (counts[each] / counts["raised"] for each in ("ours", "theirs"))
    print(f"{counts['raised']} hands are raised and in view, by Holistic's pose.")
    print(f"signgloss finds {ours:.1%} of them, and Holistic {theirs:.1%}.\n")
    print("| Mean distance from Holistic's points | Median | 90th percentile |\n|---|---|---|")
    for name, errors in (
        ("Hand, of its diagonal", hand_errors),
        ("Nose and shoulders, of the shoulders' width", body_errors),
    ):
        print(f"| {name} | {np.median(errors):.1%} | {np.percentile(errors, 90):.1%} |")


def distance(ours, theirs):
    return np.linalg.norm(ours - theirs, axis=2).mean(axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["agreement", "speed"])
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--python", required=True, help="an interpreter with mediapipe 0.10.21")
    parser.add_argument("--fps", type=float, default=10, help="for agreement")
    parser.add_argument("--model", type=Path, help="a taught model, for speed")
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        speed(arguments.model, arguments.videos, arguments.python)
    else:
        networks = Networks(landmark_files(), "cpu")
        agreement(networks, arguments.videos, arguments.python, arguments.fps)


if __name__ == "__main__":
    main()
