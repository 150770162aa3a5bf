"""From a run to a model folder: first its graphs are written, then the folder is fitted on dev."""

from pathlib import Path

from signgloss.errors import CorpusError, TrainingError
from signgloss.files import is_dir, refuse_existing, staged_folder
from signgloss.model.engine.runtime import import_runtime
from signgloss.model.folder import VOCABULARY, Card
from signgloss.progress import say
from signgloss.training.data.corpus import open_corpus
from signgloss.training.export.fitting import fit, seal
from signgloss.training.export.graphs import write_graphs
from signgloss.training.runner.run import Run


def export(
    run_folder: Path,
    out: Path,
    *,
    corpus: Path | None = None,
    description: str = "",
    compact: bool = False,
    language_model: Path | None = None,
) -> Card:
    """Write the new folder `out`, whole or not at all. `compact` keeps one encoder, the CPU's."""
    refuse_existing(out, TrainingError)
    import_runtime()
    run = Run(run_folder)
    info, network = run.read_info(), run.load_best()
    corpus, recipe = corpus or info.corpus, info.plan.recipe
    if not is_dir(corpus):
        raise CorpusError(f"the corpus is not at {corpus}; give its place with --corpus")
    manifests = open_corpus(corpus, info)
    for warning in manifests.warnings():
        say(warning)
    about = dict(info.footage, description=description, recipe=recipe.model_dump())

    with staged_folder(out, TrainingError) as folder:
        write_graphs(network, info.footage.input, folder)
        (folder / VOCABULARY).write_bytes("".join(f"{g}\n" for g in info.vocabulary).encode())
        seal(folder, Card(**about, cpu_precision="fp32", checksums={}, dev={}))
        return fit(
            folder,
            manifests,
            compact=compact,
            mirrored=recipe.augment.flip,
            language_model=language_model,
        )
