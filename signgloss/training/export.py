"""From a run to a model folder."""

import random
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from rich.progress import Progress

from signgloss.corpus.manifest import Sentence, read_manifest, read_rows
from signgloss.evaluation.batch import evaluate
from signgloss.evaluation.scoring import Counts
from signgloss.model.errors import CorpusError, OptionError, TrainingError, VideoError
from signgloss.model.folder import SEQUENCE, VOCABULARY, Card, Precision, checksum, encoder_file
from signgloss.model.recognizer import Recognizer
from signgloss.model.runtime import import_runtime
from signgloss.model.video import InputSpec, Pixels, read_pictures
from signgloss.training.graphs import export_encoder, export_sequence, quantise
from signgloss.training.run import Run

_CALIBRATION_SENTENCES = 64
_FRAMES_A_SENTENCE = 4


def export(
    run_folder: Path,
    out: Path,
    progress: Progress,
    *,
    corpus: Path | None = None,
    description: str = "",
    compact: bool = False,
) -> Card:
    """Write the new folder `out`, whole or not at all. `compact` keeps one encoder, the CPU's."""
    if out.exists():
        raise TrainingError(f"{out} already exists; choose another --out, or delete it")
    import_runtime()
    run = Run(run_folder)
    info, network = run.read_info(), run.load_best()
    corpus = corpus or info.corpus
    if not corpus.is_dir():
        raise CorpusError(f"the corpus is not at {corpus}; give its place with --corpus")
    dev = read_manifest(corpus / "dev.csv")
    pictures = _calibration_pictures(corpus / "train.csv", info.footage.input)

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as scratch:
        folder = Path(scratch, "model")
        folder.mkdir()
        fp32 = folder / encoder_file("fp32")
        features = export_encoder(network.spatial, torch.from_numpy(pictures), fp32)
        export_sequence(network.sequence, features, folder / SEQUENCE)
        calibrating = progress.track(pictures, description="calibrating int8")
        quantise(fp32, folder / encoder_file("int8"), calibrating)
        (folder / VOCABULARY).write_bytes("".join(f"{g}\n" for g in info.vocabulary).encode())

        card = Card(
            **dict(info.footage),
            description=description,
            cpu_precision="fp32",
            checksums={file.name: checksum(file.read_bytes()) for file in sorted(folder.iterdir())},
            recipe=info.plan.recipe.model_dump(),
            dev={},
        )
        card.write(folder)
        scores = {each: _score(folder, each, dev, progress) for each in get_args(Precision)}
        chosen = choose_precision(scores["fp32"], scores["int8"])
        spare = [encoder_file(each) for each in scores if compact and each != chosen]
        for name in spare:
            (folder / name).unlink()
        card = card.model_copy(
            update={
                "cpu_precision": chosen,
                "checksums": {k: v for k, v in card.checksums.items() if k not in spare},
                "dev": {each: counts.summary() for each, counts in scores.items()},
            }
        )
        card.write(folder)
        folder.rename(out)
    return card


def choose_precision(fp32: Counts, int8: Counts) -> Precision:
    """int8, unless it is both more than 0.3 points and more than three words worse."""
    lost = int8.errors - fp32.errors
    return "fp32" if lost > 3 and 1000 * lost > 3 * fp32.words else "int8"


def _calibration_pictures(manifest: Path, spec: InputSpec) -> Pixels:
    sentences = [row for row in read_rows(manifest) if isinstance(row, Sentence)]
    rng, pictures = random.Random(0), []
    for sentence in rng.sample(sentences, min(len(sentences), _CALIBRATION_SENTENCES)):
        # Training named these rows and left them out.
        with suppress(VideoError, OptionError):
            video = list(read_pictures(sentence.video, spec, sentence.excerpt))
            pictures += rng.choices(video, k=_FRAMES_A_SENTENCE)
    if not pictures:
        raise CorpusError(f"the videos of {manifest} cannot be read")
    return np.ascontiguousarray(spec.centre(np.stack(pictures)))


def _score(
    folder: Path, precision: Precision, dev: Sequence[Sentence], progress: Progress
) -> Counts:
    evaluation = evaluate(Recognizer(folder, device="cpu", precision=precision), dev, progress)
    if evaluation.failures:
        raise CorpusError("\n".join(evaluation.failures))
    progress.console.print(f"{precision}: dev {evaluation.counts}")
    return evaluation.counts
