"""Run under torchrun: each process trains, then saves the weights that it holds itself."""

import sys
from pathlib import Path

import torch
from support import tiny_recipe

from signgloss.training.network import Standardise
from signgloss.training.train import open_trainer
from signgloss.training.trainer import stages

corpus, out, recipe = Path(sys.argv[1]), Path(sys.argv[2]), tiny_recipe(*sys.argv[3:])
with open_trainer(corpus, out / "run", recipe) as trainer:
    # Standardising in two processes equals standardising all their frames in one.
    torch.manual_seed(0)
    frames, pull = torch.randn(7, 3), torch.randn(7, 3)
    own = trainer.processes.share(frames).clone().requires_grad_()
    (Standardise(3)(own) * trainer.processes.share(pull)).sum().backward()
    whole = torch.nn.functional.batch_norm(
        frames.requires_grad_(), None, None, training=True, eps=1e-2
    )
    (whole * pull).sum().backward()
    assert torch.allclose(own.grad, trainer.processes.share(frames.grad), atol=1e-5)

    for stage in stages(recipe):
        trainer.run_stage(stage)
    torch.save(trainer.network.state_dict(), out / f"{trainer.processes.rank}.pt")
