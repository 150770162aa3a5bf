"""What `signgloss teach` makes of a folder of clips, over several seeds.

    python benchmarks/teach.py SET --out FOLDER [--studies all one-clip withheld]

SET holds clips/ and dev.csv. `all` teaches from every clip, and also scores dev mirrored, off
centre at half size, and with ten idle seconds at each end. `one-clip` teaches from one clip a sign.
`withheld` leaves five signs out, and counts their clips that come back empty or uncertain.
Models that are already in FOLDER are not taught again.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from measuring import rows_over_seeds

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import COMMAND, write_video

from signgloss import Recognizer
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import Counts, count_errors
from signgloss.model.engine.sessions import Sessions
from signgloss.model.folder import ModelFolder
from signgloss.training.export.dev_set import DevSet


def off_centre(pictures, _):
    for picture in pictures:
        height, width = picture.shape[:2]
        half = av.VideoFrame.from_ndarray(picture).to_ndarray(width=width // 2, height=height // 2)
        yield np.pad(half, ((height - height // 2, 0), (0, width - width // 2), (0, 0)))


def idle(pictures, fps):
    pictures, frames = list(pictures), round(10 * fps)
    return [pictures[0]] * frames + pictures + [pictures[-1]] * frames


FORMS = {
    "mirrored": lambda pictures, _: (picture[:, ::-1] for picture in pictures),
    "off centre": off_centre,
    "idle": idle,
}


def in_form(sentence, name, folder):
    path = folder / name / f"{sentence.video.stem}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(sentence.video) as source:
            fps = source.streams.video[0].average_rate
            pictures = (frame.to_ndarray(format="rgb24") for frame in source.decode(video=0))
            write_video(
                partial := path.with_suffix(".part.mp4"),
                FORMS[name](pictures, fps),
                fps,
                tune=quickly,
            )
        partial.rename(path)
    return replace(sentence, video=path)


def quickly(stream):
    stream.codec_context.options |= {"preset": "ultrafast"}


def teach(clips, folder, seed):
    """The model, and the estimate and time that teaching gave."""
    saved, model = folder / "taught.json", folder / "model"
    if not saved.exists():
        for clip in clips:
            (target := folder / "clips" / clip.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(clip, target / clip.name)
        began = time.perf_counter()
        with (folder / "log.txt").open("w") as log:
            command = [*COMMAND, "teach", folder / "clips", "--out", model, "--seed", str(seed)]
            subprocess.run(command, check=True, stdout=log, stderr=log)
        figures = {"seconds": time.perf_counter() - began}
        if dev := ModelFolder(model).card.dev:
            figures["its own estimate"] = dev["fp32"]["wer"]
        saved.write_text(json.dumps(figures))
    return model, json.loads(saved.read_text())


def score(model, sentences):
    recognizer = Recognizer(model, device="cpu")
    results = [recognizer.recognize(sentence.video) for sentence in sentences]
    counts = [
        count_errors(s.glosses, r.text.split(), "plain")
        for s, r in zip(sentences, results, strict=True)
    ]
    figures = {"dev WER": sum(counts, Counts()).wer}
    for name, wrong in (("wrong", True), ("right", False)):
        marks = [
            r.uncertain for r, c in zip(results, counts, strict=True) if bool(c.errors) == wrong
        ]
        figures |= {f"{name} clips": len(marks), f"{name} clips marked": sum(marks)}
    return figures


def wrong_clips(model, sentences):
    """From cached landmarks, which are the same for every model."""
    folder = ModelFolder(model)
    dev = DevSet.encode(folder, Sessions(folder, "cpu", None), sentences, "plain")
    return sum(bool(dev.count(seen, seen.read(folder.fusion()).labels).errors) for seen in dev.seen)


def study(name, clips, dev, out, seed):
    rng, folder = random.Random(seed), out / f"{name}-{seed}"
    signs = sorted({clip.parent.name for clip in clips})
    if name == "one-clip":
        chosen = [rng.choice([clip for clip in clips if clip.parent.name == s]) for s in signs]
        model, figures = teach(chosen, folder, seed)
        return figures | score(model, dev)
    if name == "withheld":
        withheld = rng.sample(signs, 5)
        model, figures = teach([c for c in clips if c.parent.name not in withheld], folder, seed)
        unknown = [clip for clip in clips if clip.parent.name in withheld]
        unknown += [s.video for s in dev if set(s.glosses) <= set(withheld)]
        results = list(map(Recognizer(model, device="cpu").recognize, unknown))
        refused = statistics.mean(result.uncertain or not result.text for result in results)
        figures["% of withheld clips empty or uncertain"] = 100 * refused
        return figures | score(model, [s for s in dev if not set(s.glosses) & set(withheld)])
    model, figures = teach(clips, folder, seed)
    figures |= score(model, dev)
    for form in FORMS:
        changed = [in_form(sentence, form, out) for sentence in dev]
        figures[f"more clips wrong, {form}"] = wrong_clips(model, changed) - figures["wrong clips"]
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--studies", nargs="+", default=["all"], choices=["all", "one-clip", "withheld"]
    )
    arguments = parser.parse_args()
    clips, dev = sorted(arguments.set.glob("clips/*/*")), read_manifest(arguments.set / "dev.csv")
    print(f"| Study | Figure | Mean | Seeds {arguments.seeds} |\n|---|---|---|---|")
    for name in arguments.studies:
        results = [study(name, clips, dev, arguments.out, seed) for seed in arguments.seeds]
        rows_over_seeds(results, name)


if __name__ == "__main__":
    main()
