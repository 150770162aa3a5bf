"""A model's word error rate when the same sentences are filmed less tidily.

python benchmarks/conditions.py MODEL CORPUS --rooms VIDEO... --keep FOLDER [--results FOLDER]

Each sentence is staged in each form and encoded as H.264. The first frame of each of --rooms is a
background. The videos stay in --keep, so a second model costs only recognition; use another
folder for other rooms. --results gets a file for each form, with each sentence's result on a line.
"""

import argparse
import io
import json
import random
import time
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from signgloss import Recognizer, Result
from signgloss.corpus.footage import look_at
from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import Counts, count_errors
from signgloss.files import write_atomically
from signgloss.model.features.evidence import Evidence
from signgloss.model.folder import ModelFolder
from signgloss.options import Excerpt
from signgloss.video import read_frames

# The picture's width and height and the video's corner, in the video's widths and heights.
LAYOUTS = {
    "off centre": (16 / 9, 1, 0, 0),
    "half size": (32 / 9, 2, 2.2, 0.7),
    "portrait": (1, 16 / 9, 0, 0.72),
}
WHOLE = (1, 1, 0, 0)
FORMS = {
    "as recorded": (WHOLE, ()),
    "noise": (WHOLE, ("noise",)),
    **{
        f"{name}, {ground}": (layout, (ground,))
        for (name, layout), ground in product(LAYOUTS.items(), ("plain", "noise", "room"))
    },
    "ticker": ((2, 1.16, 0.1, 0), ("room", "ticker")),
    "passer-by": (LAYOUTS["off centre"], ("room", "passer-by")),
    "hand-held": ((2.2, 1.24, 0.15, 0.12), ("room", "noise", "hand-held")),
    "centred, passer-by": ((16 / 9, 1, 7 / 18, 0), ("room", "passer-by")),
    "still hands": (WHOLE, ("still", "noise")),
    "dim and noisy": (WHOLE, ("dim", "noise")),
    "fast": (WHOLE, ("fast",)),
}
NOISE = 8
DIMMED = 0.4
FASTER = 1.5
STILL_SECONDS = 15
SHAKE = 0.015
CROSSING_SECONDS = 3


@cache
def room(video, size):
    frame = next(read_frames(video, 1, Excerpt()))
    return ImageOps.fit(frame.picture.to_image(), size)


def staged(pictures, fps, layout, effects, rooms, rng):
    """The pictures of one sentence in one form."""
    width, height = pictures[0].size
    size = 2 * round(layout[0] * width / 2), 2 * round(layout[1] * height / 2)
    corner = round(layout[2] * width), round(layout[3] * height)
    ground = room(rng.choice(rooms), size) if "room" in effects else Image.new("RGB", size)
    enters = rng.uniform(0, max(0, len(pictures) / fps - CROSSING_SECONDS))
    grain = rng.normal(0, NOISE, (2 * size[1], size[0], 1)).astype(np.int16)
    sway = np.zeros(3)
    if "still" in effects:
        held = round(STILL_SECONDS * fps)
        pictures = [*pictures[:1] * held, *pictures, *pictures[-1:] * held]
    for at, picture in enumerate(pictures):
        scene = ground.copy()
        if "passer-by" in effects:
            draw_walker(scene, (at / fps - enters) / CROSSING_SECONDS)
        scene.paste(picture, corner)
        if "ticker" in effects:
            draw_ticker(scene, height, at / fps)
        if "hand-held" in effects:
            # It strays by SHAKE of the height and by a degree, and forgets within a second.
            keep = np.exp(-1 / fps)
            sway = keep * sway + np.sqrt(1 - keep**2) * rng.normal(size=3)
            shift = tuple(SHAKE * size[1] * sway[:2])
            wider = np.pad(np.asarray(scene), ((32, 32), (32, 32), (0, 0)), "reflect")
            turned = Image.fromarray(wider).rotate(sway[2], Image.BILINEAR, translate=shift)
            scene = ImageOps.crop(turned, 32)
        pixels = np.asarray(scene)
        if "dim" in effects:
            pixels = (DIMMED * pixels).astype(np.uint8)
        if "noise" in effects:
            noise = np.roll(grain, rng.integers(size[0]), 1)[rng.integers(size[1]) :][: size[1]]
            pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
        yield pixels


def draw_walker(scene, progress):
    """A figure as tall as the picture, who crosses behind the signer's video."""
    (width, height), pen = scene.size, ImageDraw.Draw(scene)
    unit = height / 10
    x = (width + 4 * unit) * (1 - progress) - 2 * unit
    pen.ellipse((x - unit, 0.3 * unit, x + unit, 2.5 * unit), fill=(205, 160, 130))
    for row in range(5, 20):
        shade = (235, 235, 225) if row % 2 else (30, 40, 90)
        pen.rectangle((x - 1.7 * unit, row * unit / 2, x + 1.7 * unit, (row + 1) * unit / 2), shade)


def draw_ticker(scene, top, seconds):
    (width, height), pen = scene.size, ImageDraw.Draw(scene)
    pen.rectangle((0, top, width, height), "navy")
    font = ImageFont.load_default(0.8 * (height - top))
    words = "STORM CLOSES COAST ROAD + Trains run late all day + " * 6
    pen.text((-(seconds * width / 6) % (3 * width) - 3 * width, top), words, "white", font)


def encoded(pictures, fps):
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        options = {"crf": "20", "preset": "superfast", "threads": "1"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        for at, picture in enumerate(pictures):
            if not at:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def video_of(sentence, number, form, arguments):
    if form == "as recorded" and sentence.excerpt == Excerpt():
        return sentence.video
    kept = arguments.keep / arguments.corpus.resolve().name / arguments.split / form
    if not (path := kept / f"{number}.mp4").exists():
        (layout, effects), fps = FORMS[form], look_at(sentence.video, sentence.excerpt).fps
        frames = read_frames(sentence.video, fps, sentence.excerpt)
        pictures, rng = [f.picture.to_image() for f in frames], np.random.default_rng(number)
        scenes = staged(pictures, fps, layout, effects, arguments.rooms, rng)
        kept.mkdir(parents=True, exist_ok=True)
        write_atomically(path, encoded(scenes, fps * (FASTER if "fast" in effects else 1)))
    return path


def answer(recognizer, video, live, **options):
    """The glosses, and the result or a stream's last update."""
    if not live:
        result = recognizer.recognize(video, **options)
        return result.text.split(), result
    frames = read_frames(video, recognizer.info.input.fps, Excerpt())
    pictures = ((f.time, f.picture.to_ndarray(format="rgb24")) for f in frames)
    updates = list(recognizer.stream(pictures, **options))
    return [g.gloss for each in updates for g in each.final], updates[-1]


class Answer(NamedTuple):
    form: str
    wrong: bool
    result: Result
    signals: list

    def is_marked(self, doubt, times):
        """As it would be if the limits on surprise and dissent were so many times the model's."""
        result, limits = self.result, (times * doubt.dissent, doubt.unexplained)
        readings = [segment.candidates[0] for segment in result.segments]
        return (
            result.unfamiliar
            or result.movement_outside
            or any(
                not r.glosses or -r.score > times * doubt.surprise * len(r.glosses)
                for r in readings
            )
            or any(np.greater(each, limits).any() for each in self.signals)
        )


@contextmanager
def noted_signals():
    noted, measure = [], Evidence.signals

    def note(*arguments):
        noted.extend(found := measure(*arguments))
        return found

    with mock.patch.object(Evidence, "signals", note):
        yield noted


def print_marks(answers, doubt):
    def shares(some, is_marked):
        groups = ([is_marked(a) for a in some if a.wrong == wrong] for wrong in (True, False))
        return " | ".join(f"{sum(marks)} of {len(marks)}" for marks in groups)

    groups = answers, [each for each in answers if each.form == "as recorded"]
    rules = {"as served": lambda each: each.result.uncertain}
    for times in (0.25, 0.5, 1, 2, 4) if doubt else ():
        rules[f"limits times {times}"] = partial(Answer.is_marked, doubt=doubt, times=times)
    print("| Marked | Wrong | Right | Wrong, as recorded | Right, as recorded |")
    for name, rule in rules.items():
        print(f"| {name} | {' | '.join(shares(some, rule) for some in groups)} |")


def score(recognizer, sentences, form, arguments, answers, *, finds):
    """Save the form's results, add them to `answers`, and give its part of the table."""
    counts, lines, seconds, protocol = Counts(), [], 0, read_protocol(arguments.corpus)
    for number, sentence in sentences:
        video = video_of(sentence, number, form, arguments)
        began = time.process_time()
        with noted_signals() as signals:
            glosses, result = answer(recognizer, video, arguments.live, find_signer=finds)
        seconds += time.process_time() - began
        counts += (own := count_errors(sentence.glosses, glosses, protocol))
        if finds and not arguments.live:
            answers.append(Answer(form, bool(own.errors), result, signals))
        about = {"id": sentence.id, "video": str(video), "form": form, "errors": own.errors}
        lines.append(about | {"reference": sentence.glosses, "read": glosses} | result.model_dump())
    if arguments.results:
        arguments.results.mkdir(parents=True, exist_ok=True)
        name = form + " (live)" * arguments.live + " (centre)" * (not finds)
        text = "".join(f"{json.dumps(line)}\n" for line in lines)
        write_atomically(arguments.results / f"{name}.jsonl", text.encode())
    outside = sum(line["movement_outside"] for line in lines)
    cell = f"{counts.summary()['wer']:5.1f}% {outside:3} {1000 * seconds / len(lines):5.0f}"
    return f"{'found' if finds else 'centre'} {cell}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rooms", nargs="+", type=Path, required=True)
    parser.add_argument("--keep", type=Path, required=True, help="A folder for the videos.")
    parser.add_argument("--results", type=Path, help="A folder for each sentence's result.")
    parser.add_argument("--split", default="dev", choices=["dev", "test"])
    parser.add_argument("--every", type=int, default=1, help="Take one sentence in this many.")
    parser.add_argument("--only", nargs="+", default=list(FORMS), choices=FORMS)
    parser.add_argument("--centre", action="store_true", help="Also score without finding.")
    parser.add_argument("--live", action="store_true", help="Send each video as a stream.")
    arguments = parser.parse_args()
    recognizer = Recognizer(arguments.model, device="cpu")
    sentences = [*enumerate(read_manifest(arguments.corpus / f"{arguments.split}.csv"))]
    # At random, since a manifest may list its signers in turn.
    sentences = sorted(random.Random(0).sample(sentences, len(sentences) // arguments.every))
    print(f"{len(sentences)} sentences: WER, how many report movement outside, CPU ms for each")
    answers = []
    for form in arguments.only:
        systems = (True, False) if arguments.centre else (True,)
        cells = [
            score(recognizer, sentences, form, arguments, answers, finds=each) for each in systems
        ]
        print(f"{form:20}", *cells, sep="   ", flush=True)
    if answers:
        print_marks(answers, ModelFolder(arguments.model).card.doubt)


if __name__ == "__main__":
    main()
