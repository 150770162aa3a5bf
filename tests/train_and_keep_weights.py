"""Run under torchrun: each process trains, then saves the weights that it holds itself."""

import sys
from pathlib import Path

import torch
from support import no_progress, tiny_recipe

from signgloss.training.train import open_trainer, run_stage, stages

corpus, out, recipe = Path(sys.argv[1]), Path(sys.argv[2]), tiny_recipe(*sys.argv[3:])
with open_trainer(corpus, out / "run", recipe, no_progress()) as trainer:
    for stage in stages(recipe):
        run_stage(trainer, stage)
    torch.save(trainer.network.state_dict(), out / f"{trainer.processes.rank}.pt")
