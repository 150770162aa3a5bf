"""From a run to a model folder: first its graphs are written, then the folder is fitted on dev."""

from pathlib import Path

from signgloss.errors import CorpusError, TrainingError
from signgloss.files import is_dir, refuse_existing, staged_folder
from signgloss.model.engine.runtime import import_runtime
from signgloss.model.folder import VOCABULARY, Card
from signgloss.progress import say
from signgloss.training.data.corpus import open_corpus
from signgloss.training.data.front_end import open_front_end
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
    info = Run(run_folder).read_info()
    if not is_dir(corpus := corpus or info.corpus):
        raise CorpusError(f"the corpus is not at {corpus}; give its place with --corpus")
    manifests, mirrored = open_corpus(corpus, info), info.plan.recipe.augment.flip
    for warning in manifests.warnings():
        say(warning)
    with staged_folder(out, TrainingError) as folder:
        write_draft(Run(run_folder), folder, description)
        return fit(
            folder, manifests, compact=compact, mirrored=mirrored, language_model=language_model
        )


def write_draft(run: Run, folder: Path, description: str) -> None:
    """The first half: a model that works, in fp32 and with nothing fitted."""
    info = run.read_info()
    footage = info.footage
    write_graphs(run.load_best(), open_front_end(footage.input), folder)
    (folder / VOCABULARY).write_bytes("".join(f"{g}\n" for g in info.vocabulary).encode())
    about = dict(footage, description=description, recipe=info.plan.recipe.model_dump())
    seal(
        folder,
        Card(**about, format=footage.least_format, cpu_precision="fp32", checksums={}, dev={}),
    )
