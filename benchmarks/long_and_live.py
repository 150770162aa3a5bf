"""A split's sentences joined into one video: uploaded, ten times over, and streamed live.

    python benchmarks/long_and_live.py CORPUS [--split dev] [--model M] [--real-speed] [--ten]

Delays need SPLIT.timings.csv, with the true end of each gloss.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import pictures_of, serving, write_video

from signgloss import Client
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import Counts, align_glosses, count_errors
from signgloss.video.stream import as_file

MEASURE = """
import resource, sys, time, signgloss
recognizer = signgloss.Recognizer(sys.argv[1], limits=signgloss.Limits(seconds=1e6))
began = time.perf_counter()
result = recognizer.recognize(sys.argv[2])
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(f"{result.duration:.0f} s: {time.perf_counter() - began:.1f} s, {int(peak) // 1024} MB")
"""


def without_repeats_at_joins(sentences):
    for seed in range(1000):
        ordered, left = [], random.Random(seed).sample(sentences, len(sentences))
        while fitting := [
            s for s in left if not ordered or s.glosses[0] != ordered[-1].glosses[-1]
        ]:
            ordered.append(left.pop(left.index(fitting[0])))
        if not left:
            return ordered
    sys.exit("no order was found in which no join repeats a gloss")


def join(sentences, timings, fps):
    """The pictures, and when each gloss ends."""
    rows = defaultdict(list)
    for row in csv.DictReader(timings.read_text().splitlines()):
        rows[row["id"]].append(float(row["end"]))
    pictures, ends = [], []
    for sentence in sentences:
        ends += [len(pictures) / fps + end for end in rows[sentence.id]]
        pictures += pictures_of(sentence.video)
    return pictures, ends


def stream(client, pictures, fps, real_speed):
    """Each final gloss, with the times at which it was first shown and became final."""
    jpegs, finals, shown = list(map(as_file, pictures)), [], []
    began = time.perf_counter()

    def frames():
        for at, jpeg in enumerate(jpegs):
            time.sleep(max(0, began + at / fps - time.perf_counter()) if real_speed else 0)
            yield at / fps, jpeg

    for update in client.stream(frames()):
        now = time.perf_counter() - began if real_speed else update.duration
        shown += [(gloss, now) for gloss in [*update.final, *update.partial]]
        for gloss in update.final:
            same = (
                at
                for guess, at in shown[-200:]
                if guess.gloss == gloss.gloss and gloss.start < (guess.start + guess.end) / 2
            )
            finals.append((gloss.gloss, next(same, now), now))
    return finals


def delays(said, ends, finals):
    """Of the glosses that are right, from their true ends."""
    ends, found, rows = iter(ends), iter(finals), []
    for pair in align_glosses(said, [gloss for gloss, *_ in finals]):
        end, final = pair.reference and next(ends), pair.hypothesis and next(found)
        if pair.correct:
            rows.append(np.subtract(final[1:], end))
    return np.array(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--model", default="isl-emergency")
    parser.add_argument("--real-speed", action="store_true", help="else delays omit computing")
    parser.add_argument("--ten", action="store_true", help="also time ten times the length")
    arguments = parser.parse_args()
    manifest = arguments.corpus / f"{arguments.split}.csv"
    sentences = without_repeats_at_joins(read_manifest(manifest))
    said = [gloss for sentence in sentences for gloss in sentence.glosses]

    with serving(arguments.model) as url, tempfile.TemporaryDirectory() as folder:
        client = Client(url)
        fps = round(client.served().input.fps)
        pictures, ends = join(sentences, manifest.with_suffix(".timings.csv"), fps)
        apart = [count_errors(s.glosses, client.recognize(s.video).text.split()) for s in sentences]
        print("one by one:", sum(apart, Counts()))
        result = client.recognize(video := write_video(Path(folder, "1.mp4"), pictures, fps))
        print(f"joined, {len(result.segments)} segments:", count_errors(said, result.text.split()))
        if arguments.ten:
            for path in (video, write_video(Path(folder, "10.mp4"), pictures * 10, fps)):
                subprocess.run([sys.executable, "-c", MEASURE, arguments.model, path], check=True)
        finals = stream(client, pictures, fps, arguments.real_speed)
    print("streamed:", count_errors(said, [gloss for gloss, *_ in finals]))
    first, final = delays(said, ends, finals)
    for name, values in {"first shown, seconds": first, "final, frames": final * fps}.items():
        print(
            f"{name} after its end: median, 95%, worst",
            np.quantile(values, [0.5, 0.95, 1]).round(1),
        )


if __name__ == "__main__":
    main()
