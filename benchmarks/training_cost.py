"""What training costs: a CMA step against a CTC step, loading, and a long sentence's memory.

    python benchmarks/training_cost.py step CORPUS [--recipe quick]
    python benchmarks/training_cost.py loading CORPUS [--recipe resnet18]
    python benchmarks/training_cost.py memory [--recipe resnet18]

They use CUDA where there is one, and then give the GPU's figures.
"""

import argparse
import random
import resource
import tempfile
import time
from pathlib import Path

import torch

from signgloss.cli.console import shown_progress
from signgloss.corpus.drawn.corpus import draw_sentence
from signgloss.corpus.drawn.signer import Signer
from signgloss.corpus.drawn.signs import SIGNS
from signgloss.training.data.alignment import cut
from signgloss.training.data.examples import Sentences
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.batches import Batches
from signgloss.training.runner.optimisers import build_optimiser
from signgloss.training.stages import SentenceObjective
from signgloss.training.train import open_trainer, train

STEPS = 30


def even_alignment(data):
    """Equal segments: the cost of a step depends on their lengths, not on their being right."""
    alignment = {}
    for clip in data.train:
        glosses = len(clip.glosses)
        spans = [
            (at * clip.frames // glosses, (at + 1) * clip.frames // glosses)
            for at in range(glosses)
        ]
        alignment[clip.video] = cut(clip, data.labels(clip), spans)
    return alignment


def end_to_end(name):
    settings = ["cma.frozen_views=0", "cma.batch_size=3", "model.frozen=0"]
    return load_recipe(name, [*settings, "model.pretrained=false", "needs_gpu=false"])


def step_cost(corpus, name, scratch):
    recipe = end_to_end(name)
    with open_trainer(corpus, scratch / "run", recipe) as trainer:
        data, objectives, sentences = trainer.data, {}, {}
        for variant in ("ctc", "full"):
            stage = load_recipe(recipe, [f"cma.variant={variant}"]).cma
            sentences[variant] = Sentences(data, recipe.augment, stage, even_alignment(data))
            objective = SentenceObjective(trainer.network, trainer.encode, stage, recipe.auxiliary)
            objectives[variant] = objective.train()
        optimiser = build_optimiser(trainer.network.parameters(), recipe.cma)
        seconds, frames = dict.fromkeys(objectives, 0.0), dict.fromkeys(objectives, 0)
        for step in range(-3, STEPS):
            batch = random.Random(step).choices(trainer.data.train, k=recipe.cma.batch_size)
            for variant, objective in objectives.items():
                start = time.perf_counter()
                load = sentences[variant].load
                examples = [load(c, random.Random(f"{step} {c.video}")) for c in batch]
                optimiser.zero_grad()
                loss = objective(examples)["loss"]
                loss.backward()
                optimiser.step()
                loss.item()  # Waits for the GPU.
                if step >= 0:
                    seconds[variant] += time.perf_counter() - start
                    frames[variant] += sum(len(example.inputs) for example in examples)
    for variant, spent in seconds.items():
        print(f"{variant}: {spent / STEPS:.3f} s a step, {frames[variant] / spent:.0f} frames/s")
    print(f"A CMA step costs {seconds['full'] / seconds['ctc']:.2f} times a CTC step.")
    if torch.cuda.is_available():
        print(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")


def loading(corpus, name, scratch):
    """CMA's batches as a GPU would be fed them, with nothing to use them."""
    recipe = end_to_end(name)
    with open_trainer(corpus, scratch / "run", recipe) as trainer:
        sentences = Sentences(
            trainer.data, recipe.augment, recipe.cma, even_alignment(trainer.data)
        )
        batches = Batches(sentences, recipe.cma.batch_size, trainer.processes)
        for workers in (n for n in (1, 2, 4, 8, 12) if n <= trainer.processes.cores):
            loaded = batches.load(range(12 * workers + 4), workers)
            next(loaded)  # The workers have started.
            start = time.perf_counter()
            frames = sum(len(each.inputs) for batch in loaded for each in batch.examples)
            print(f"{workers} workers: {frames / (time.perf_counter() - start):.0f} frames/s")


def memory(name, scratch):
    """One step of every stage, at the recipe's batch sizes, on sentences of 300 frames."""
    rng = random.Random(0)
    glosses = rng.choices(list(SIGNS), k=30)
    draw_sentence(scratch / "long.mp4", glosses, Signer(rng), rng)
    row = f"long.mp4,30,{' '.join(glosses)}\n"
    (scratch / "train.csv").write_text("video,end,glosses\n" + row * 3)
    (scratch / "dev.csv").write_text("video,end,glosses\n" + row)
    recipe = load_recipe(name, ["model.pretrained=false", "augment.empty=0", "needs_gpu=false"])
    train(scratch, scratch / "run", recipe, max_steps=1)
    kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if torch.cuda.is_available():
        print(f"Peak GPU memory: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")
    print(f"Peak process memory: {kibibytes * 1024e-9:.1f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["step", "loading", "memory"])
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--recipe")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, shown_progress():
        if arguments.measure == "memory":
            memory(arguments.recipe or "resnet18", Path(scratch))
        elif not arguments.corpus:
            parser.error(f"{arguments.measure} needs a corpus")
        elif arguments.measure == "loading":
            loading(arguments.corpus, arguments.recipe or "resnet18", Path(scratch))
        else:
            step_cost(arguments.corpus, arguments.recipe or "quick", Path(scratch))


if __name__ == "__main__":
    main()
