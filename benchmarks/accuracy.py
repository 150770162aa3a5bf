"""A recipe on a corpus, over several seeds, with the paper's four-way ablation.

    python benchmarks/accuracy.py CORPUS --out FOLDER [--recipe hands] [--ablations "CTC only"]

For each seed the variants share the warm-up, alignment and refinement, then each runs the CMA
stage for the same number of steps. `full` is exactly what `signgloss train` makes. Seeds that
are finished in FOLDER are not run again.
"""

import argparse
import csv
import json
import statistics
import time
from collections import defaultdict
from pathlib import Path

from measuring import rows_over_seeds

from signgloss import Recognizer
from signgloss.cli.console import shown_progress
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.batch import evaluate
from signgloss.model.folder import ModelFolder
from signgloss.training.export import export
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.run import Run
from signgloss.training.train import train

ABLATIONS = {
    "CTC only": ["cma.variant=ctc"],
    "video only": ["cma.variant=video"],
    "text only": ["cma.variant=text"],
    "full, raw distance": ["cma.normalise=false", "cma.margin=1"],
}


def final_dev_wer(run):
    """At the last epoch, since picking each variant's best on dev would flatter it."""
    return Run(run).read_state().history[-1].dev["wer"]


def train_seed(corpus, folder, recipe, ablations):
    started, cache = time.perf_counter(), folder.parent / "cache"
    train(corpus, folder / "run", recipe, cache=cache)
    figures = {"minutes to train": (time.perf_counter() - started) / 60}
    figures["dev WER, full"] = final_dev_wer(folder / "run")
    for name in ablations:
        train(corpus, folder / name, load_recipe(recipe, ABLATIONS[name]), cache=cache)
        figures[f"dev WER, {name}"] = final_dev_wer(folder / name)
    return figures


def mean_overlap(recognizer, sentences, timings):
    """Intersection over union for each true gloss. One that is missed or wrong scores 0."""
    truth = defaultdict(list)
    for row in csv.DictReader(timings.read_text().splitlines()):
        truth[row["id"]].append((row["gloss"], float(row["start"]), float(row["end"])))
    overlaps = []
    for sentence in sentences:
        found = recognizer.recognize(sentence.video).candidates[0].glosses
        for gloss, start, end in truth[sentence.id]:
            ratios = [
                (min(end, g.end) - max(start, g.start)) / (max(end, g.end) - min(start, g.start))
                for g in found
                if g.gloss == gloss
            ]
            overlaps.append(max([0, *ratios]))
    return statistics.mean(overlaps)


def score_export(corpus, folder, split):
    card = ModelFolder(folder / "model").card
    recognizer = Recognizer(folder / "model", device="cpu")
    final = read_manifest(corpus / f"{split}.csv")
    figures = {f"exported dev WER, {name}": scores["wer"] for name, scores in card.dev.items()}
    figures["int8 chosen"] = float(card.cpu_precision == "int8")
    figures[f"exported {split} WER"] = evaluate(recognizer, final).counts.wer
    if (timings := corpus / f"{split}.timings.csv").exists():
        figures[f"{split} gloss overlap"] = mean_overlap(recognizer, final, timings)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--recipe", default="quick")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    parser.add_argument("--ablations", nargs="*", default=list(ABLATIONS), choices=ABLATIONS)
    parser.add_argument("--split", default="dev", help="test only once the recipe is frozen")
    arguments = parser.parse_args()
    results = []
    for seed in arguments.seeds:
        folder = arguments.out / f"seed-{seed}"
        saved = folder / "training.json"
        with shown_progress(logged=True):
            if not saved.exists():
                recipe = load_recipe(arguments.recipe, [f"seed={seed}", *arguments.set])
                figures = train_seed(arguments.corpus, folder, recipe, arguments.ablations)
                export(folder / "run", folder / "model", compact=True)
                saved.write_text(json.dumps(figures))
            scores = score_export(arguments.corpus, folder, arguments.split)
        results.append(json.loads(saved.read_text()) | scores)
    print(f"| Figure | Mean | Seeds {arguments.seeds} |\n|---|---|---|")
    rows_over_seeds(results)


if __name__ == "__main__":
    main()
