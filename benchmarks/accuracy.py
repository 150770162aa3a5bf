"""A recipe on a corpus, over several seeds, with the paper's four-way ablation.

    python benchmarks/accuracy.py CORPUS --out FOLDER [--recipe hands] [--ablations "CTC only"]

For each seed the variants share the warm-up, alignment and refinement, then each runs the CMA
stage for the same number of steps. `full` is exactly what `signgloss train` makes. Seeds that
are finished in FOLDER are not run again.
"""

import argparse
import copy
import csv
import dataclasses
import json
import shutil
import statistics
import time
from collections import defaultdict
from pathlib import Path

from signgloss import Recognizer
from signgloss.cli.console import shown_progress
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.batch import evaluate
from signgloss.model.folder import ModelFolder
from signgloss.training.export import export
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.checkpoints import Checkpoints
from signgloss.training.runner.run import Run
from signgloss.training.train import open_trainer
from signgloss.training.trainer import stages

ABLATIONS = {
    "CTC only": ["cma.variant=ctc"],
    "video only": ["cma.variant=video"],
    "text only": ["cma.variant=text"],
    "full, raw distance": ["cma.normalise=false", "cma.margin=1"],
}


def branch(trainer, folder, settings):
    """The trainer as it stands, going on in another folder with other settings."""
    folder.mkdir()
    for alignment in trainer.checkpoints.run.folder.glob("alignment-*.json"):
        shutil.copy(alignment, folder)
    network, state = copy.deepcopy((trainer.network, trainer.checkpoints.state))
    return dataclasses.replace(
        trainer,
        recipe=load_recipe(trainer.recipe, settings),
        network=network,
        checkpoints=Checkpoints(Run(folder), state, network, leads=True),
    )


def final_dev_wer(trainer, stage):
    """At the stage's last epoch, since picking each variant's best on dev would flatter it."""
    return trainer.checkpoints.state.epochs_of(stage)[-1].dev["wer"]


def train_seed(corpus, folder, recipe, ablations):
    *shared, last = stages(recipe)
    started = time.perf_counter()
    with open_trainer(corpus, folder / "run", recipe) as trainer:
        for stage in shared:
            trainer.run_stage(stage)
        branches = {name: branch(trainer, folder / name, ABLATIONS[name]) for name in ablations}
        trainer.run_stage(last)
        figures = {"minutes to train": (time.perf_counter() - started) / 60}
        figures["dev WER, full"] = final_dev_wer(trainer, last)
        for name, variant in branches.items():
            variant.run_stage(last)
            variant.checkpoints.close()
            figures[f"dev WER, {name}"] = final_dev_wer(variant, last)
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
    parser.add_argument("--ablations", nargs="*", default=list(ABLATIONS), choices=ABLATIONS)
    parser.add_argument("--split", default="dev", help="test only once the recipe is frozen")
    arguments = parser.parse_args()
    results = []
    for seed in arguments.seeds:
        folder = arguments.out / f"seed-{seed}"
        saved = folder / "training.json"
        with shown_progress(logged=True):
            if not saved.exists():
                if folder.exists():
                    parser.error(f"{folder} is unfinished; delete it")
                recipe = load_recipe(arguments.recipe, [f"seed={seed}"])
                figures = train_seed(arguments.corpus, folder, recipe, arguments.ablations)
                export(folder / "run", folder / "model", compact=True)
                saved.write_text(json.dumps(figures))
            scores = score_export(arguments.corpus, folder, arguments.split)
        results.append(json.loads(saved.read_text()) | scores)
    print(f"| Figure | Mean | Seeds {arguments.seeds} |\n|---|---|---|")
    for name in results[0]:
        values = [figures[name] for figures in results]
        print(
            f"| {name} | {statistics.mean(values):.2f} | {', '.join(f'{v:.2f}' for v in values)} |"
        )


if __name__ == "__main__":
    main()
