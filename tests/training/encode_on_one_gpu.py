"""Under torchrun: two processes share one GPU, and encode unequal batches in parts."""

import copy
import sys
from contextlib import nullcontext
from pathlib import Path

import torch
from support import tiny_recipe
from torch import distributed

from signgloss.training import train
from signgloss.training.runner.processes import Processes

if __name__ == "__main__":
    corpus, out = map(Path, sys.argv[1:])
    distributed.init_process_group("gloo")  # NCCL wants a GPU for each process.
    processes = Processes(torch.device("cuda", 0), rank := distributed.get_rank(), 2)
    train.join_processes = lambda _: nullcontext(processes)
    plain = [f"augment.{name}=0" for name in ("rotate", "zoom", "warp", "light", "dim")]
    with train.open_trainer(corpus, out / "run", tiny_recipe(*plain)) as trainer:
        videos = [torch.full((n, 56, 56, 3), grey).byte().cuda() for n, grey in ((12, 0), (4, 255))]
        encoder, found = trainer.network.spatial, {}
        for name, frames in {"of all": torch.cat(videos), "of its own": videos[rank]}.items():
            alone = copy.deepcopy(encoder.backbone.conv1[0])
            shown = ((frames[:, :48, :48] - encoder.mean) * encoder.scale).permute(0, 3, 1, 2)
            found[name] = 0.1 * alone(shown).mean((0, 2, 3)).detach()
        trainer.most_frames = 6
        encoder.train()
        trainer.encode([videos[rank]]).sum().backward()
        torch.save(found | {"running": encoder.backbone.conv1[1].running_mean}, out / f"{rank}.pt")
