"""The second half of export: fitting a model folder on dev. It needs a corpus, and no run."""

from collections.abc import Callable, Iterable
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch

from signgloss.corpus.manifest import all_sentences
from signgloss.errors import DeviceError, ModelError, TrainingError
from signgloss.evaluation.wer import Counts
from signgloss.model.engine.probe import made_up_pictures
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features.cascade import EVERY_FRAME, Cascade
from signgloss.model.folder import (
    CARD,
    LANGUAGE_MODEL,
    NOVELTY,
    Card,
    ModelFolder,
    Precision,
    checksum,
    encoder_file,
)
from signgloss.model.search.language_model import LanguageModel
from signgloss.progress import say, track
from signgloss.training.data.corpus import Corpus
from signgloss.training.export.cascade import fit_cascade, loses_accuracy
from signgloss.training.export.confidence import Distance, calibrate, most_novelty, outcomes
from signgloss.training.export.dev_set import DevSet
from signgloss.training.export.graphs import export_novelty
from signgloss.training.export.language_model import estimate_arpa, read_arpa, tune
from signgloss.training.export.precisions import halve, quantise, write_probe
from signgloss.training.export.samples import sample_pictures, with_mirrored
from signgloss.training.export.stem import widen_stem
from signgloss.video import Pixels


def fit(
    folder: Path,
    corpus: Corpus,
    *,
    compact: bool = False,
    mirrored: bool = False,
    language_model: Path | None = None,
) -> Card:
    """Give a model that has only its fp32 graphs all that is chosen on data.

    `compact` keeps one encoder, the CPU's. `mirrored` says that it was trained on mirror images.
    """
    draft = ModelFolder(folder)
    card, spec, protocol = draft.card, draft.card.input, corpus.protocol
    train, sentences = corpus.sentences("train"), all_sentences(corpus.rows["dev"])
    if language_model:
        arpa = read_arpa(language_model, draft.glosses)
    else:
        arpa = estimate_arpa(sentence.glosses for sentence in train)
    (folder / LANGUAGE_MODEL).write_bytes(arpa.encode())

    def encode_dev(precision: Precision) -> DevSet:
        model = seal(folder, card)
        return DevSet.encode(model, Sessions(model, "cpu", precision), sentences, protocol)

    sample = spec.centre(np.stack([*sample_pictures(train, spec, videos=64, frames=4)]))
    dev, kept = _add_precisions(folder, card, np.ascontiguousarray(sample), encode_dev, compact)
    chosen = kept[0]
    cascade = _choose_cascade(dev["fp32"], dev[chosen], card.gloss_frames)
    dev = {precision: each.through(cascade or EVERY_FRAME) for precision, each in dev.items()}
    tuning = tune(dev[chosen], LanguageModel(arpa))
    say(f"Language model: {tuning}")
    fusion = seal(folder, card).fusion(tuning.alpha, tuning.beta)
    scores = {precision: each.score(fusion) for precision, each in dev.items()}
    for precision, counts in scores.items():
        say(
            f"{precision}{' with the cascade' if cascade else ''}: dev {counts}, {protocol} scoring"
        )
        if precision not in kept:
            (folder / encoder_file(precision)).unlink()

    pictures = sample_pictures(train, spec, videos=256, frames=12)
    familiar = map(spec.centre, with_mirrored(pictures) if mirrored else pictures)
    distance = _write_novelty(folder, dev[chosen].seen[0].sessions, familiar)
    write_probe(folder, spec, sorted(kept, key=[*dev].index))
    return seal(
        folder,
        card,
        cpu_precision=chosen,
        dev={precision: counts.summary() for precision, counts in scores.items()},
        protocol=protocol,
        cascade=cascade,
        alpha=tuning.alpha,
        beta=tuning.beta,
        calibration=calibrate(*outcomes(dev[chosen], fusion)),
        most_novelty=most_novelty(distance, dev[chosen], fusion, card.gloss_frames),
    ).card


def seal(folder: Path, card: Card, **changes: Any) -> ModelFolder:
    """Write the card, vouching for the files now in `folder`."""
    files = [file for file in sorted(folder.iterdir()) if file.name != CARD]
    checksums = {file.name: checksum(file.read_bytes()) for file in files}
    card.model_copy(update=changes | {"checksums": checksums}).write(folder)
    return ModelFolder(folder)


def choose_precision(fp32: Counts, other: Counts, faster: Precision = "int8") -> Precision:
    return "fp32" if loses_accuracy(fp32, other) else faster


def _add_precisions(
    folder: Path,
    card: Card,
    sample: Pixels,
    encode_dev: Callable[[Precision], DevSet],
    compact: bool,
) -> tuple[dict[Precision, DevSet], list[Precision]]:
    """Dev as each encoder sees it, and those worth keeping, of which the first is the CPU's."""
    fp32, int8 = folder / encoder_file("fp32"), folder / encoder_file("int8")
    quantise(fp32, int8, track(sample, "calibrating int8"))
    widen_stem(int8)
    dev: dict[Precision, DevSet] = {"fp32": encode_dev("fp32"), "int8": encode_dev("int8")}
    exact = dev["fp32"].score()
    chosen = choose_precision(exact, dev["int8"].score())
    if compact:
        return dev, [chosen]
    kept = sorted(dev, key=lambda precision: precision != chosen)
    few = np.concatenate([sample[:: max(1, len(sample) // 8)], made_up_pictures(card.input)])
    if fp16 := _write_fp16(folder, few, encode_dev):
        dev["fp16"] = fp16
        if choose_precision(exact, fp16.score(), "fp16") == "fp16":
            kept.append("fp16")
        else:
            say("fp16 is left out, and CUDA will use fp32: it makes more errors on dev")
    return dev, kept


def _write_fp16(
    folder: Path, sample: Pixels, encode_dev: Callable[[Precision], DevSet]
) -> DevSet | None:
    """Dev as the new encoder sees it. A network that does not fit fp16 is exported without."""
    path = folder / encoder_file("fp16")
    try:
        half = halve((folder / encoder_file("fp32")).read_bytes(), sample)
        path.write_bytes(half.stand_in)
        dev = encode_dev("fp16")
    except (DeviceError, ModelError, TrainingError) as error:
        say(f"fp16 is left out, and CUDA will use fp32: {error}")
        path.unlink(missing_ok=True)
        return None
    path.write_bytes(half.graph)
    return dev


def _choose_cascade(exact: DevSet, served: DevSet, gloss_frames: float) -> Cascade | None:
    cascade = fit_cascade(exact.score(), served.through, gloss_frames)
    share = "off, as dev is too small or shows too little saving"
    if cascade:
        share = f"encodes {cascade.frames_encoded:.0%} of dev's frames"
    say(f"Cascade: {share}; with every frame, dev has {served.score()}")
    return cascade


def _write_novelty(folder: Path, sessions: Sessions, inputs: Iterable[Pixels]) -> Distance:
    chunks = batched(track(inputs, "measuring the training frames"), 32, strict=False)
    encoding = [sessions.encode(np.stack(chunk)) for chunk in chunks]
    familiar = torch.from_numpy(np.concatenate([each.result() for each in encoding]))
    distance = Distance(familiar)
    export_novelty(distance, familiar, folder / NOVELTY)
    return distance
