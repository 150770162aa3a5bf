"""A training run from start to finish."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import torch
from timm.layers.norm_act import convert_sync_batchnorm

from signgloss.errors import CorpusError, TrainingError
from signgloss.machine import keep_heap
from signgloss.model.engine.runtime import Device
from signgloss.model.folder import checksum
from signgloss.progress import say
from signgloss.training.data.corpus import Corpus, open_corpus
from signgloss.training.data.dataset import Dataset
from signgloss.training.data.front_end import open_front_end
from signgloss.training.data.survey import survey
from signgloss.training.encoding import frames_that_fit
from signgloss.training.network import Network, SpatialEncoder, frame_encoder
from signgloss.training.recipe import Recipe
from signgloss.training.runner.checkpoints import Checkpoints
from signgloss.training.runner.claim import check_plan, claim
from signgloss.training.runner.processes import join_processes
from signgloss.training.runner.retraining import as_begun, check_same_network, inherit
from signgloss.training.runner.run import FORMAT, Plan, Run, RunInfo, best_epoch
from signgloss.training.runner.sharing import Cache
from signgloss.training.seeds import seeded
from signgloss.training.trainer import Trainer, stages


def train(
    corpus: Path | Corpus,
    out: Path,
    recipe: Recipe,
    *,
    max_steps: int | None = None,
    start_from: Path | None = None,
    device: Device = "auto",
    cache: Path | None = None,
) -> float | None:
    """Train into the run folder `out`, or resume the same run there. Returns the best dev WER.

    Runs that are given the same `cache` decode the videos and train their common stages once.
    """
    if cache and cache.resolve().is_relative_to(out.resolve()):
        raise TrainingError("--cache is shared between runs, so it must lie outside --out")
    run = Run(out)
    # run.json is read first, because it says whether the checkpoint is in a format we know.
    began, corpus = run.began(), _opened(corpus, run)
    longer = check_plan(run, _plan(run, corpus, recipe, max_steps, start_from))
    if began and not longer and stages(began.plan.recipe) == run.read_state().finished:
        say(f"{out} is already finished")
    else:
        try:
            with open_trainer(corpus, out, recipe, max_steps, start_from, device, cache) as trainer:
                for stage in stages(recipe):
                    trainer.run_stage(stage)
        except torch.OutOfMemoryError:
            raise TrainingError(
                "the GPU is out of memory. Give the run a GPU of its own, or lower the stage's "
                "batch_size in a new run"
            ) from None
    if not ((best := best_epoch(run.read_state().history)) and best.dev):
        return None
    say(f"Best dev WER {best.dev['wer']:.1f}%: {best}")
    return best.dev["wer"]


@contextmanager
def open_trainer(
    given: Path | Corpus,
    out: Path,
    recipe: Recipe,
    max_steps: int | None = None,
    start_from: Path | None = None,
    device: Device = "auto",
    shared: Path | None = None,
) -> Iterator[Trainer]:
    """Check and cache the corpus, and bring the network to where the run stands."""
    keep_heap()
    run, earlier = Run(out), Run(start_from) if start_from else None
    corpus = _opened(given, run)
    plan = _plan(run, corpus, recipe, max_steps, start_from)
    device = "cuda" if device == "auto" and recipe.needs_gpu else device
    recipe = plan.recipe
    with join_processes(device) as processes, claim(run, plan, processes) as own:
        began, state = run.began(), run.read_state()
        # Before the corpus check, which times on the wrong clock may well fail.
        for warning in corpus.warnings():
            say(warning)
        source = run if state.history else earlier
        architecture = recipe.model.untrained() if source else recipe.model
        # A wrong backbone or a failed download should show before the corpus is cached.
        frame_encoder(architecture)
        # The weights that are kept were fitted to their run's frame rate and colour.
        spec = source.read_info().footage.input if source else survey(corpus, recipe.model)
        footage = corpus.identity() + spec.model_dump_json()
        cache = Cache(shared or own, footage, processes, shared=bool(shared))
        with cache.entry("inputs", cache.key()) as folder:
            data = Dataset(corpus, open_front_end(spec), folder, processes)
        _check_rows(data, run, resumes=bool(state.history))
        say(f"{data.report()}; {processes.count} x {processes.device.type}")

        seeded(recipe.seed, "network")
        network = Network(architecture, data.classes)
        if state.history:
            network.load_state_dict(run.read_group("network"))
            say(f"Resuming after {state.history[-1]}")
        elif earlier:
            kept = inherit(network, data.vocabulary, earlier)
            say(f"Starting from {earlier.folder}, which knows {kept} of these glosses")
        if recipe.model.pretrained and isinstance(network.spatial, SpatialEncoder):
            network.spatial.freeze_earliest(recipe.model.frozen)
        if processes.synchronise_norms:
            network.spatial = convert_sync_batchnorm(network.spatial)
        network.eval().to(processes.device).spatial.to(memory_format=torch.channels_last)
        sample = torch.from_numpy(data.front_end.made_up())
        most_frames = frames_that_fit(network.spatial, sample, processes.memory())
        if processes.leads:
            run.write_info(
                RunInfo(
                    format=began.format if began else FORMAT,
                    plan=plan,
                    corpus=corpus.folder.resolve(),
                    footage=data.footage(),
                    vocabulary=data.vocabulary,
                    left_out_rows=data.left_out_rows,
                )
            )
        with closing(Checkpoints(run, state, network, leads=processes.leads)) as checkpoints:
            yield Trainer(
                recipe, max_steps, data, network, processes, checkpoints, cache, most_frames
            )


def _opened(corpus: Path | Corpus, run: Run) -> Corpus:
    return corpus if isinstance(corpus, Corpus) else open_corpus(corpus, run.began())


def _check_rows(data: Dataset, run: Run, *, resumes: bool) -> None:
    if resumes and data.left_out_rows != run.read_info().left_out_rows:
        raise TrainingError(
            f"{run.folder} began with other rows of train.csv left out, so it cannot resume; "
            f"restore the videos as they were, or use --from {run.folder} with another --out\n"
            f"{data.report()}"
        )
    if data.dev_is_unknown and not resumes:
        raise CorpusError(
            "dev.csv has only glosses that train.csv lacks, so it cannot tell which weights are "
            f"best. Check their spelling\n{data.report()}"
        )


def _plan(
    run: Run, corpus: Corpus, recipe: Recipe, max_steps: int | None, start_from: Path | None
) -> Plan:
    if began := run.began():
        recipe = as_begun(recipe, began)
    if start_from:
        recipe = as_begun(recipe, Run(start_from).read_info(), within="model.")
        check_same_network(Run(start_from), recipe.model)
    return Plan(
        recipe=recipe,
        corpus_fingerprint=corpus.fingerprint,
        max_steps=max_steps,
        starting_weights=checksum(Run(start_from).best.read_bytes()) if start_from else None,
    )
