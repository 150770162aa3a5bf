"""Whether a recipe learns at all: it is trained on a few sentences, and scored on the same ones.

python benchmarks/by_heart.py CORPUS --out FOLDER [--recipe resnet18] [--device cpu]

The network and its input are the recipe's. An epoch of eight sentences is only three steps, so
there are more epochs, at a higher rate.
"""

import argparse
import csv
import time
from pathlib import Path

from signgloss import Recognizer
from signgloss.cli.console import shown_progress
from signgloss.corpus.manifest import read_manifest
from signgloss.corpus.prepare.lengths import file_length
from signgloss.evaluation.batch import evaluate
from signgloss.training.export import export
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.run import Run
from signgloss.training.train import train

SETTINGS = [
    *("warmup.epochs=50", "warmup.learning_rate=3e-4"),
    *("refine.epochs=3", "cma.epochs=16"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--recipe", default="resnet18")
    parser.add_argument(
        "--sentences", type=int, default=8, help="So many of the shortest in train.csv."
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    out, sentences = arguments.out, read_manifest(arguments.corpus / "train.csv")
    sentences = sorted(sentences, key=lambda each: file_length(each.video).frames)
    sentences = sentences[: arguments.sentences]
    out.mkdir(parents=True, exist_ok=True)
    for split in ("train", "dev"):
        with (out / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [(each.video.resolve(), " ".join(each.glosses)) for each in sentences]
            csv.writer(file).writerows([("video", "glosses"), *rows])
    recipe = load_recipe(arguments.recipe, [*SETTINGS, *arguments.set])
    with shown_progress(logged=True):
        started = time.perf_counter()
        train(out, out / "run", recipe, device=arguments.device)
        print(f"Training took {time.perf_counter() - started:.0f} s.")
        export(out / "run", out / "model", stage="cma")
    state = Run(out / "run").read_state()
    for stage in state.finished:
        print(state.epochs_of(stage)[-1].model_dump_json(exclude_none=True))
    in_int8 = Recognizer(out / "model", device="cpu", precision="int8")
    print(f"int8: {evaluate(in_int8, sentences).counts}")


if __name__ == "__main__":
    main()
