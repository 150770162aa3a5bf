"""From a run to a model folder."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress

from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import Sentence, all_sentences
from signgloss.evaluation.scoring import Counts
from signgloss.model.cascade import EVERY_FRAME
from signgloss.model.errors import CorpusError, DeviceError, ModelError, TrainingError
from signgloss.model.files import exists, is_dir
from signgloss.model.folder import (
    CARD,
    LANGUAGE_MODEL,
    NOVELTY,
    SEQUENCE,
    VOCABULARY,
    Card,
    ModelFolder,
    Precision,
    checksum,
    encoder_file,
)
from signgloss.model.language_model import UNKNOWN, LanguageModel
from signgloss.model.probe import made_up_pictures
from signgloss.model.runtime import import_runtime
from signgloss.model.sessions import Sessions
from signgloss.model.video import InputSpec, Pixels
from signgloss.training.calibration import calibrate, outcomes
from signgloss.training.claim import reader_for, reading_warnings
from signgloss.training.dev_set import EncodedDev, encode
from signgloss.training.graphs import export_encoder, export_novelty, export_sequence, quantise
from signgloss.training.half import halve
from signgloss.training.network import Network
from signgloss.training.ngrams import estimate_arpa
from signgloss.training.novelty import Distance, most_novelty
from signgloss.training.probing import write_probe
from signgloss.training.run import Run
from signgloss.training.samples import sample_pictures, with_mirrored
from signgloss.training.skipping import fit_cascade, loses_accuracy
from signgloss.training.stem import widen_stem
from signgloss.training.tuning import tune

_CPU_PRECISIONS: tuple[Precision, ...] = ("fp32", "int8")


def export(
    run_folder: Path,
    out: Path,
    progress: Progress,
    *,
    corpus: Path | None = None,
    description: str = "",
    compact: bool = False,
    language_model: Path | None = None,
) -> Card:
    """Write the new folder `out`, whole or not at all. `compact` keeps one encoder, the CPU's."""
    if exists(out):
        raise TrainingError(f"{out} already exists; choose another --out, or delete it")
    import_runtime()
    run, say = Run(run_folder), progress.console.print
    info, network = run.read_info(), run.load_best()
    corpus, spec = corpus or info.corpus, info.footage.input
    if not is_dir(corpus):
        raise CorpusError(f"the corpus is not at {corpus}; give its place with --corpus")
    read = reader_for(run, corpus)
    for warning in reading_warnings(corpus, read):
        say(warning)
    protocol, sentences = read_protocol(corpus), all_sentences(read(corpus / "dev.csv"))
    train = [row for row in read(corpus / "train.csv") if isinstance(row, Sentence)]
    if language_model:
        arpa = _own_arpa(language_model, info.vocabulary, progress)
    else:
        arpa = estimate_arpa(sentence.glosses for sentence in train)

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as scratch:
        folder = Path(scratch, "model")
        folder.mkdir()
        sample = _write_graphs(network, train, spec, folder, progress)
        (folder / VOCABULARY).write_bytes("".join(f"{g}\n" for g in info.vocabulary).encode())
        (folder / LANGUAGE_MODEL).write_bytes(arpa.encode())
        recipe = info.plan.recipe
        about = dict(info.footage, description=description, recipe=recipe.model_dump())
        seal_draft = partial(_seal, folder, **about, cpu_precision="fp32", dev={})
        draft = seal_draft()

        def encode_dev(precision: Precision) -> EncodedDev:
            model = seal_draft()
            sessions = Sessions(model, "cpu", precision)
            return EncodedDev(model, sessions, sentences, protocol, progress)

        encoded = {each: encode_dev(each) for each in _CPU_PRECISIONS}
        exact = {each: encoded[each].through().score() for each in encoded}
        chosen = choose_precision(exact["fp32"], exact["int8"])
        kept = [chosen] if compact else list(_CPU_PRECISIONS)
        if not compact and (fp16 := _write_fp16(folder, sample, encode_dev, say)):
            encoded["fp16"] = fp16
            if choose_precision(exact["fp32"], fp16.through().score(), "fp16") == "fp16":
                kept.append("fp16")
            else:
                say("fp16 is left out, and CUDA will use fp32: it makes more errors on dev")
        cascade = fit_cascade(
            exact["fp32"], encoded[chosen].through, info.footage.gloss_frames, progress
        )
        share = "off, as dev is too small or shows too little saving"
        if cascade:
            share = f"encodes {cascade.frames_encoded:.0%} of dev's frames"
        say(f"Cascade: {share}; with every frame, {chosen} has dev {exact[chosen]}")
        dev = {each: encoded[each].through(cascade or EVERY_FRAME) for each in encoded}
        tuning = tune(dev[chosen], LanguageModel(arpa), progress)
        say(f"Language model: {tuning}")
        fusion = draft.fusion(tuning.alpha, tuning.beta)
        scores = {each: dev[each].score(fusion) for each in dev}
        for each, counts in scores.items():
            say(f"{each}{' with the cascade' if cascade else ''}: dev {counts}, {protocol} scoring")
            if each not in kept:
                (folder / encoder_file(each)).unlink()

        pictures = sample_pictures(train, spec, videos=256, frames=12)
        pictures = with_mirrored(pictures) if recipe.augment.flip else pictures
        measuring = progress.track(pictures, description="measuring the training frames")
        familiar = torch.from_numpy(encode(Sessions(draft, "cpu", chosen), spec, measuring))
        distance = Distance(familiar)
        export_novelty(distance, familiar, folder / NOVELTY)
        write_probe(folder, spec, kept)

        card = _seal(
            folder,
            **about,
            cpu_precision=chosen,
            dev={each: counts.summary() for each, counts in scores.items()},
            protocol=protocol,
            cascade=cascade,
            alpha=tuning.alpha,
            beta=tuning.beta,
            calibration=calibrate(*outcomes(dev[chosen], fusion)),
            most_novelty=most_novelty(distance, dev[chosen], fusion, info.footage.gloss_frames),
        ).card
        folder.rename(out)
    return card


def choose_precision(fp32: Counts, other: Counts, faster: Precision = "int8") -> Precision:
    return "fp32" if loses_accuracy(fp32, other) else faster


def _write_graphs(
    network: Network, train: Sequence[Sentence], spec: InputSpec, folder: Path, progress: Progress
) -> Pixels:
    """Returns pictures to check another encoder on."""
    sample = np.stack(list(sample_pictures(train, spec, videos=64, frames=4)))
    pictures, fp32 = np.ascontiguousarray(spec.centre(sample)), folder / encoder_file("fp32")
    features = export_encoder(network.spatial, torch.from_numpy(pictures), fp32)
    export_sequence(network.sequence, features, folder / SEQUENCE)
    calibrating = progress.track(pictures, description="calibrating int8")
    quantise(fp32, folder / encoder_file("int8"), calibrating)
    widen_stem(folder / encoder_file("int8"))
    return np.concatenate([pictures[:: max(1, len(pictures) // 8)], made_up_pictures(spec)])


def _write_fp16(
    folder: Path,
    sample: Pixels,
    encode_dev: Callable[[Precision], EncodedDev],
    say: Callable[[str], None],
) -> EncodedDev | None:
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


def _seal(folder: Path, **fields: Any) -> ModelFolder:
    """Write the card that vouches for the files now in `folder`."""
    files = [file for file in sorted(folder.iterdir()) if file.name != CARD]
    Card(**fields, checksums={f.name: checksum(f.read_bytes()) for f in files}).write(folder)
    return ModelFolder(folder)


def _own_arpa(path: Path, vocabulary: Sequence[str], progress: Progress) -> str:
    try:
        arpa = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ModelError(f"{path} is not UTF-8 ARPA text; unpack or convert it first") from None
    model = LanguageModel(arpa, path)
    if missing := [gloss for gloss in vocabulary if not model.knows(gloss)]:
        lacks = f"{path} lacks {len(missing)} of the glosses, such as {' '.join(missing[:5])}"
        if len(missing) == len(vocabulary) or not model.knows(UNKNOWN):
            raise ModelError(f"{lacks}; it needs some of them, and {UNKNOWN} for the rest")
        progress.console.print(f"{lacks}; they count as {UNKNOWN}")
    return arpa
