"""The second half of export: fitting a model folder on dev. It needs a corpus, and no run."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from signgloss.corpus.manifest import Sentence, all_sentences
from signgloss.errors import DeviceError, ModelError, TrainingError
from signgloss.evaluation.statistics import loses_accuracy
from signgloss.evaluation.wer import Counts
from signgloss.model.engine.runtime import Device
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features.cascade import EVERY_FRAME, Cascade
from signgloss.model.folder import (
    CARD,
    INT8_SEQUENCE,
    LANGUAGE_MODEL,
    NOVELTY,
    SEQUENCE,
    Card,
    ModelFolder,
    Precision,
    checksum,
    encoder_file,
)
from signgloss.model.search.beam import Floats
from signgloss.model.search.confidence import Doubt
from signgloss.progress import say, track
from signgloss.training.data.corpus import Corpus
from signgloss.training.data.front_end import FrontEnd, open_front_end
from signgloss.training.data.survey import measure_framing
from signgloss.training.export.cascade import fit_cascade
from signgloss.training.export.confidence import (
    MOST_STILLNESS,
    Distance,
    calibrate,
    fit_doubt,
    fit_stillness,
    most_novelty,
    outcomes,
)
from signgloss.training.export.dev_set import DevSet
from signgloss.training.export.graphs import export_novelty
from signgloss.training.export.inputs import encode, sample_inputs
from signgloss.training.export.int8 import write_int8
from signgloss.training.export.int8.quantiser import quantise_sequence
from signgloss.training.export.language_model import estimate_arpa, read_arpa, tune
from signgloss.training.export.precisions import halve, write_probe
from signgloss.training.repeats import should_merge
from signgloss.video import InputSpec, Pixels
from signgloss.video.exposure import least_white, white_of

# A smaller sequence model takes a millisecond or two, and int8 has nothing to save.
_LARGE_SEQUENCE_BYTES = 16 << 20


def fit(
    folder: Path,
    corpus: Corpus,
    *,
    compact: bool = False,
    mirrored: bool = False,
    language_model: Path | None = None,
    device: Device = "cpu",
) -> Card:
    """Give a model that has only its fp32 graphs all that is chosen on data.

    `compact` keeps one encoder, the CPU's. `mirrored` says that it was trained on mirror images.
    `device` runs the floating-point encoders; int8 is scored on the CPU, where it is served.
    With no dev sentences, it gets only what the training split gives.
    """
    draft = ModelFolder(folder)
    card, front_end = draft.card, open_front_end(draft.card.input)
    train, sentences = corpus.sentences("train"), all_sentences(corpus.rows["dev"])
    own_arpa = language_model and read_arpa(language_model, draft.glosses)

    def encode_dev(precision: Precision) -> DevSet:
        model = seal(folder, card)
        sessions = Sessions(model, "cpu" if precision == "int8" else device, precision)
        return DevSet.encode(model, sessions, sentences, corpus.protocol)

    kept: list[Precision] = ["fp32"]
    card = card.model_copy(update={"protocol": corpus.protocol, "stillness": MOST_STILLNESS})
    if isinstance(card.input, InputSpec):
        sample = np.stack([*sample_inputs(front_end, train, videos=64, frames=4)])
        card = card.model_copy(update={"least_white": least_white(map(white_of, sample))})
    dev: dict[Precision, DevSet] = {}
    if sentences:
        exact = encode_dev("fp32")
        # A spliced corpus doubles signs on purpose, whether or not its dev does.
        if not (card.merges_repeats or corpus.splicing) and _merging_helps(exact, train):
            card = card.model_copy(update={"merges_repeats": True})
        dev["fp32"] = exact.merging(card.merges_repeats)
    if arpa := own_arpa or _estimate_language_model(corpus, card.merges_repeats):
        (folder / LANGUAGE_MODEL).write_bytes(arpa.encode())
    # Encoding landmarks costs nothing beside finding them, and they look alike in any room.
    if isinstance(card.input, InputSpec):
        dev, kept = _add_precisions(folder, front_end, sample, dev["fp32"], encode_dev, compact)
        familiar = _write_novelty(folder, dev[kept[0]].seen[0].sessions, front_end, train, mirrored)
        model = seal(
            folder,
            card,
            cpu_precision=kept[0],
            framing=measure_framing(card.input, train),
            stillness=fit_stillness(familiar),
            most_novelty=0.0,  # Any limit has the distances measured.
        )
        dev = _read_by(model, dev)
        cascade = _choose_cascade(dev["fp32"], dev[kept[0]], card.gloss_frames)
        card = model.card.model_copy(update={"cascade": cascade})
    model = seal(folder, card, doubt=Doubt())
    fitted = _fit_on_dev(model, _read_by(model, dev)) if dev else {}
    for precision in dev.keys() - set(kept):
        for file in folder.glob(f"*.{precision}.onnx"):
            file.unlink()
    write_probe(folder, front_end.made_up(), sorted(kept, key=get_args(Precision).index))
    return seal(folder, model.card, **fitted).card


def _read_by(model: ModelFolder, dev: dict[Precision, DevSet]) -> dict[Precision, DevSet]:
    """Each precision's features, as the model now reads them."""
    cascade, open_in = model.card.cascade or EVERY_FRAME, cache(partial(Sessions, model, "cpu"))
    # Only int8 can have a sequence model of its own.
    return {
        precision: each.through(cascade, open_in("int8" if precision == "int8" else "fp32"))
        for precision, each in dev.items()
    }


def seal(folder: Path, card: Card, **changes: Any) -> ModelFolder:
    """Write the card, vouching for the files now in `folder`."""
    files = [file for file in sorted(folder.iterdir()) if file.name != CARD]
    checksums = {file.name: checksum(file.read_bytes()) for file in files}
    card = card.model_copy(update=changes | {"checksums": checksums})
    card.model_copy(update={"format": card.least_format}).write(folder)
    return ModelFolder(folder)


def choose_precision(fp32: Counts, other: Counts, faster: Precision = "int8") -> Precision:
    return "fp32" if loses_accuracy(fp32, other) else faster


def _merging_helps(dev: DevSet, train: Sequence[Sentence]) -> bool:
    kept, merged = dev.score(), dev.merging(True).score()
    said = [seen.sentence.glosses for seen in dev.seen]
    helps = should_merge(kept, merged, [sentence.glosses for sentence in train], said)
    say(
        f"Repeated glosses: {'merged' if helps else 'kept'}; dev has {kept.errors} errors with "
        f"them, and {merged.errors} with equal neighbours merged"
    )
    return helps


def _estimate_language_model(corpus: Corpus, merges_repeats: bool) -> str:
    """The order in which single signs are spliced is not grammar."""
    labels = [sentence.glosses for sentence in corpus.sentences("train")]
    if corpus.splicing:
        labels = [each for each in labels if len(each) > 1]
    if merges_repeats:
        labels = [tuple(gloss for gloss, _ in groupby(each)) for each in labels]
    return estimate_arpa(labels) if labels else ""


def _fit_on_dev(model: ModelFolder, dev: dict[Precision, DevSet]) -> dict[str, Any]:
    """The card's fields for ranking and doubt, and each precision's score with them."""
    card, served, alpha, beta = model.card, dev[model.card.cpu_precision], 0.0, 0.0
    if model.language_model:
        alpha, beta, _ = tuning = tune(served, model.language_model)
        say(f"Language model: {tuning}")
    fusion = model.fusion(alpha, beta)
    scores = {precision: each.score(fusion) for precision, each in dev.items()}
    for precision, counts in scores.items():
        system = f"{precision} with the cascade" if card.cascade else precision
        say(f"{system}: dev {counts}, {card.protocol} scoring")
    return {
        "dev": {precision: counts.summary() for precision, counts in scores.items()},
        "alpha": alpha,
        "beta": beta,
        "calibration": calibrate(*outcomes(served, fusion)),
        "doubt": fit_doubt(served, fusion),
        "most_novelty": None if card.most_novelty is None else most_novelty(served, fusion),
    }


def _add_precisions(
    folder: Path,
    front_end: FrontEnd,
    sample: Pixels,
    in_fp32: DevSet,
    encode_dev: Callable[[Precision], DevSet],
    compact: bool,
) -> tuple[dict[Precision, DevSet], list[Precision]]:
    """Dev as each encoder sees it, and those worth keeping, of which the first is the CPU's."""
    fp32, int8 = folder / encoder_file("fp32"), folder / encoder_file("int8")
    write_int8(fp32, int8, track(sample, "calibrating int8"))
    if (folder / SEQUENCE).stat().st_size > _LARGE_SEQUENCE_BYTES:
        quantise_sequence(folder / SEQUENCE, folder / INT8_SEQUENCE)
    dev: dict[Precision, DevSet] = {"fp32": in_fp32, "int8": encode_dev("int8")}
    exact = dev["fp32"].score()
    chosen = choose_precision(exact, dev["int8"].score())
    if compact:
        return dev, [chosen]
    kept = sorted(dev, key=lambda precision: precision != chosen)
    few = np.concatenate([sample[:: max(1, len(sample) // 8)], front_end.made_up()])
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


def _write_novelty(
    folder: Path, sessions: Sessions, front_end: FrontEnd, train: Sequence[Sentence], mirrored: bool
) -> Floats:
    """Returns the training features that it was made from."""
    pictures = sample_inputs(front_end, train, videos=256, frames=12)
    if mirrored:
        pictures = (each for picture in pictures for each in (picture, np.fliplr(picture)))
    familiar = torch.from_numpy(encode(sessions, track(pictures, "measuring the training frames")))
    export_novelty(Distance(familiar), familiar, folder / NOVELTY)
    # Without the mirror images, neighbours come from one video.
    return familiar.numpy()[:: 1 + mirrored]
