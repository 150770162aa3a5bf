"""From a run to a model folder: first its graphs are written, then the folder is fitted on dev."""

from pathlib import Path

from signgloss.errors import CorpusError, TrainingError
from signgloss.files import is_dir, refuse_existing, staged_folder
from signgloss.model.engine.runtime import Device, import_runtime
from signgloss.model.folder import FORMAT, Card, write_vocabulary
from signgloss.progress import say
from signgloss.training.data.corpus import open_corpus
from signgloss.training.data.front_end import open_front_end
from signgloss.training.export.fitting import fit, seal
from signgloss.training.export.graphs import write_graphs
from signgloss.training.runner.run import Run, kept_epoch


def export(
    run_folder: Path,
    out: Path,
    *,
    corpus: Path | None = None,
    description: str = "",
    compact: bool = False,
    language_model: Path | None = None,
    stage: str | None = None,
    device: Device = "auto",
) -> Card:
    """Write the new folder `out`, whole or not at all. `compact` keeps one encoder, the CPU's.

    The weights are those of the best epoch of `stage`, or else of the whole run.
    """
    refuse_existing(out, TrainingError)
    import_runtime()
    info = Run(run_folder).read_info()
    if not is_dir(corpus := corpus or info.corpus):
        raise CorpusError(f"the corpus is not at {corpus}; give its place with --corpus")
    manifests, mirrored = open_corpus(corpus, info), info.plan.recipe.augment.flip
    for warning in manifests.warnings():
        say(warning)
    with staged_folder(out, TrainingError) as folder:
        write_draft(Run(run_folder), folder, description, stage)
        return fit(
            folder,
            manifests,
            compact=compact,
            mirrored=mirrored,
            language_model=language_model,
            device=device,
        )


def write_draft(run: Run, folder: Path, description: str, stage: str | None = None) -> None:
    """The first half: a model that works, in fp32 and with nothing fitted."""
    info, state = run.read_info(), run.read_state()
    stage = stage and state.finished_stage(stage)
    network, epochs = run.load_best(stage), state.epochs_of(stage) if stage else state.history
    # The best weights alone make a model, though only the checkpoint says whose they are.
    epoch = kept_epoch(epochs) if epochs else None
    if epoch:
        say(f"Exporting the weights of {epoch}")
        if not stage and epoch.stage == "warmup" and "cma 1" in state.finished:
            say("They owe nothing to CMA, which did no better on dev; --stage cma exports its best")
    write_graphs(network, open_front_end(info.footage.input), folder)
    write_vocabulary(folder, info.vocabulary)
    about = dict(info.footage, description=description, recipe=info.plan.recipe.model_dump())
    about["weights"] = str(epoch or "")
    seal(folder, Card(**about, format=FORMAT, cpu_precision="fp32", checksums={}, dev={}))
