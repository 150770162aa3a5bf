"""A training run from start to finish."""

import ctypes
import platform
import random
import tempfile
from pathlib import Path

import torch
from rich.progress import Progress

from signgloss.model.errors import TrainingError
from signgloss.model.folder import Footage
from signgloss.training.ctc_stage import train_ctc
from signgloss.training.dataset import Dataset
from signgloss.training.network import Network
from signgloss.training.recipe import Recipe
from signgloss.training.refine_stage import align_corpus, refine
from signgloss.training.run import Run, RunInfo
from signgloss.training.trainer import Trainer


def train(
    corpus: Path, out: Path, recipe: Recipe, progress: Progress, max_steps: int | None = None
) -> None:
    """Train on `corpus` into the new run folder `out`. `max_steps` caps every stage."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise TrainingError(f"{out} already exists; choose another --out, or delete it")
    out.mkdir(parents=True, exist_ok=True)
    _keep_heap()
    random.seed(recipe.seed)
    torch.manual_seed(recipe.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    with tempfile.TemporaryDirectory(prefix="cache-", dir=out) as cache_name:
        cache, run = Path(cache_name), Run(out)
        data = Dataset(corpus, recipe.model, cache, progress)
        network = Network(recipe.model, data.classes).to(device)
        network.spatial.to(memory_format=torch.channels_last)
        footage = Footage(
            input=data.spec,
            gloss_frames=data.gloss_frames,
            sentence_frames=max(clip.frames for clip in data.train),
        )
        run.write_info(
            RunInfo(
                corpus=corpus.resolve(), recipe=recipe, footage=footage, vocabulary=data.vocabulary
            )
        )
        progress.console.print(
            f"{len(data.train)} training and {len(data.dev)} dev sentences, "
            f"{len(data.vocabulary)} glosses, {data.spec.fps:g} fps, "
            f"{'grey' if data.spec.grey else 'colour'}; training on {device}"
        )
        trainer = Trainer(recipe, data, network, device, run, cache, progress, max_steps)
        train_ctc(trainer, "warmup", recipe.warmup)
        for number in range(1, recipe.rounds + 1):
            refine(trainer, f"refine {number}", align_corpus(trainer))
            train_ctc(trainer, f"sequence {number}", recipe.sequence)


def _keep_heap() -> None:
    """glibc returns each large tensor to the kernel, and faulting it back in halves the speed."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_trim_threshold, 2**30)
        libc.mallopt(m_mmap_max, 0)
