"""A training run from start to finish."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import torch
from rich.progress import Progress

from signgloss.corpus.manifest import RowReader
from signgloss.model.errors import TrainingError
from signgloss.model.files import exists
from signgloss.model.folder import checksum
from signgloss.model.heap import keep_heap
from signgloss.training.alignment import align_corpus
from signgloss.training.claim import (
    claim,
    fingerprint,
    reader_for,
    reading_warnings,
    refuse_other_content,
)
from signgloss.training.dataset import Dataset
from signgloss.training.history import History
from signgloss.training.loop import Loop, best_epoch
from signgloss.training.network import Network, SpatialEncoder
from signgloss.training.processes import join_processes
from signgloss.training.recipe import Recipe
from signgloss.training.refine_stage import RefineObjective
from signgloss.training.retraining import check_same_network, inherit
from signgloss.training.run import Plan, Run, RunInfo
from signgloss.training.seeds import seeded
from signgloss.training.sentence_stage import SentenceObjective
from signgloss.training.survey import require_rates, survey
from signgloss.training.trainer import Trainer


def train(
    corpus: Path,
    out: Path,
    recipe: Recipe,
    progress: Progress,
    *,
    max_steps: int | None = None,
    start_from: Path | None = None,
) -> None:
    """Train into the run folder `out`, or resume the same run there."""
    run = Run(out)
    # run.json is read first, because it says whether the checkpoint is in a format we know.
    if exists(run.info) and stages(run.read_info().plan.recipe) == run.read_state().finished:
        refuse_other_content(
            run, _plan(corpus, reader_for(run, corpus), recipe, max_steps, start_from)
        )
        progress.console.print(f"{out} is already finished")
        return
    try:
        with open_trainer(corpus, out, recipe, progress, max_steps, start_from) as trainer:
            for stage in stages(recipe):
                run_stage(trainer, stage)
    except torch.OutOfMemoryError:
        raise TrainingError("the GPU is out of memory; lower the stage's batch_size") from None
    if (best := best_epoch(trainer.state.history)) and best.dev:
        trainer.say(f"Best dev WER {best.dev['wer']:.1f}%: {best.stage}, epoch {best.epoch}")


def stages(recipe: Recipe) -> list[str]:
    rounds = range(1, recipe.rounds + 1)
    return ["warmup", *(f"{kind} {number}" for number in rounds for kind in ("refine", "cma"))]


def run_stage(trainer: Trainer, name: str) -> None:
    if name in trainer.state.finished:
        return
    recipe, (kind, _, number) = trainer.recipe, name.partition(" ")
    if trainer.processes.leads:
        for spent in trainer.cache.glob("features/*"):
            if spent.name in trainer.state.finished:
                shutil.rmtree(spent)
    if kind == "warmup":
        Loop(trainer, name, recipe.warmup, SentenceObjective(trainer, name, recipe.warmup)).run()
        return
    alignment = align_corpus(trainer, int(number))
    if kind == "refine":
        seeded(recipe.seed, name)
        Loop(trainer, name, recipe.refine, RefineObjective(trainer, alignment)).run()
    else:
        objective = SentenceObjective(trainer, name, recipe.cma, alignment)
        Loop(trainer, name, recipe.cma, objective).run()


@contextmanager
def open_trainer(
    corpus: Path,
    out: Path,
    recipe: Recipe,
    progress: Progress,
    max_steps: int | None = None,
    start_from: Path | None = None,
) -> Iterator[Trainer]:
    """Check and cache the corpus, and bring the network to where the run stands."""
    keep_heap()
    run, earlier = Run(out), Run(start_from) if start_from else None
    read = reader_for(run, corpus)
    plan = _plan(corpus, read, recipe, max_steps, start_from)
    with (
        join_processes() as processes,
        claim(run, plan, processes) as cache,
        closing(History(out)) as history,
    ):
        state = run.read_state()
        # Before the corpus check, which times on the wrong clock may well fail.
        for warning in reading_warnings(corpus, read) if processes.leads else ():
            progress.console.print(warning)
        architecture = recipe.model.untrained() if earlier or state.history else recipe.model
        # A wrong backbone or a failed download should show before the corpus is cached.
        SpatialEncoder(architecture)
        if not state.history:
            require_rates(corpus, read)
        # The weights that are kept were fitted to their run's frame rate and colour.
        fitted = run if state.history else earlier
        spec = fitted.read_info().footage.input if fitted else survey(corpus, recipe.model, read)
        data = Dataset(corpus, read, spec, cache, processes, progress)
        if state.history and data.left_out_rows != run.read_info().left_out_rows:
            raise TrainingError(
                f"{out} began with other rows of train.csv left out, so it cannot resume; restore "
                f"the videos as they were, or use --from {out} with another --out\n{data.report()}"
            )
        seeded(recipe.seed, "network")
        network = Network(architecture, data.classes)
        trainer = Trainer(
            recipe, max_steps, data, network, processes, run, state, history, cache, progress
        )
        trainer.say(f"{data.report()}; {processes.count} x {processes.device.type}")
        if state.history:
            network.load_state_dict(run.read_group("network"))
            last = state.history[-1]
            trainer.say(f"Resuming after {last.stage}, epoch {last.epoch}")
        elif earlier:
            kept = inherit(network, data.vocabulary, earlier)
            trainer.say(f"Starting from {earlier.folder}, which knows {kept} of these glosses")
        if recipe.model.pretrained:
            network.spatial.freeze_earliest(recipe.model.frozen)
        network.eval().to(processes.device).spatial.to(memory_format=torch.channels_last)
        if processes.leads:
            run.write_info(
                RunInfo(
                    plan=plan,
                    corpus=corpus.resolve(),
                    footage=data.footage(),
                    vocabulary=data.vocabulary,
                    left_out_rows=data.left_out_rows,
                )
            )
            if state.history:
                history.update(state.history, redraw=True)
        yield trainer


def _plan(
    corpus: Path, read: RowReader, recipe: Recipe, max_steps: int | None, start_from: Path | None
) -> Plan:
    if start_from:
        check_same_network(Run(start_from), recipe.model)
    return Plan(
        recipe=recipe,
        corpus_fingerprint=fingerprint(corpus, read),
        max_steps=max_steps,
        starting_weights=checksum(Run(start_from).best.read_bytes()) if start_from else None,
    )
