"""From clips of single signs to a model, in one go.

Two networks train side by side. One learns from everyone and becomes the model. The other is kept
from some signers or takes. Its answers for those estimate the model's accuracy and fit its doubt.
"""

import multiprocessing
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import torch

from signgloss.corpus.info import Splicing
from signgloss.corpus.manifest import Sentence
from signgloss.corpus.prepare.clips import Found
from signgloss.errors import CorpusError, ModelError, OptionError, TrainingError, VideoError
from signgloss.evaluation.wer import USELESS_WER
from signgloss.files import exists, is_dir, staged_folder
from signgloss.machine import usable_cores
from signgloss.model.engine.sessions import Sessions
from signgloss.model.folder import CARD, Card, ModelFolder
from signgloss.model.search.timing import fewest_frames
from signgloss.progress import say, showing, track
from signgloss.training.data.corpus import Corpus
from signgloss.training.data.dataset import NO_HAND
from signgloss.training.data.landmarks import shows_hands
from signgloss.training.export import write_draft
from signgloss.training.export.dev_set import DevSet
from signgloss.training.export.fitting import fit, seal
from signgloss.training.landmarks import landmark_files
from signgloss.training.landmarks.store import landmarks_of
from signgloss.training.recipe import Recipe
from signgloss.training.runner.run import Run
from signgloss.training.teach.holding_out import hold_out
from signgloss.training.teach.lesson import Answer, Lesson, errors_in
from signgloss.training.train import train

_FITTED_ON_DEV = ("dev", "alpha", "beta", "calibration", "doubt")


def teach(found: Found, out: Path, recipe: Recipe, description: str = "") -> Lesson:
    """Write the model folder `out`, in place of one that was taught before."""
    if not recipe.model.reads_hands:
        raise TrainingError(
            "teach uses the hands backbone; for another, use prepare clips and train"
        )
    _refuse_other_content(out)
    landmark_files()  # Without them, every clip would fail in turn.
    videos, left_out = _usable(found, recipe.model.fps or found.splicing.fps)
    held_out = hold_out(videos, recipe.seed)
    spawn = multiprocessing.get_context("spawn")
    with (
        staged_folder(out, TrainingError, replace=True) as folder,
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn) as beside,
    ):
        try:
            if held_out:
                trial = Path(scratch, "trial")
                estimating = beside.submit(
                    _learn,
                    held_out.train,
                    held_out.dev,
                    found.splicing,
                    recipe,
                    trial,
                    trial / "model",
                )
            card, own = _learn(videos, [], found.splicing, recipe, Path(scratch, "all"), folder)
            fitted, answers = estimating.result() if held_out else (card, [])
        finally:
            beside.terminate_workers()
        if (counts := errors_in(own)).wer >= USELESS_WER:
            raise TrainingError(
                f"the model has not learned: it makes {counts.errors} errors in the {counts.words} "
                f"glosses that it was taught, so {out} was left as it was. Check that each clip "
                "shows its one sign, with the hands in view"
            )
        borrowed = {field: getattr(fitted, field) for field in _FITTED_ON_DEV}
        seal(folder, card, **borrowed, description=description, taught=True)
        _refuse_other_content(out)
    return Lesson(own, answers, held_out.signers if held_out else [], left_out)


def _refuse_other_content(out: Path) -> None:
    if not exists(out, follow_symlinks=False) or (is_dir(out) and not any(out.iterdir())):
        return
    try:
        card = ModelFolder(out).card
    except ModelError:
        card = None
    if not (card and card.taught):
        raise TrainingError(
            f"{out} exists and is not a model that teach made; choose another --out"
        )
    added = {path.name for path in out.iterdir()} - {CARD, ".DS_Store", *card.checksums}
    if added:
        raise TrainingError(f"replacing {out} would delete {min(added)}; move that out of it first")


def _usable(found: Found, fps: float) -> tuple[list[Sentence], list[str]]:
    """The videos to learn from, and what is wrong with each of the others."""

    def fault(video: Sentence) -> object:
        try:
            landmarks = landmarks_of(video, fps)
        except (VideoError, OptionError) as error:
            return error
        if video.glosses and not shows_hands(landmarks):
            return NO_HAND
        return len(landmarks) < fewest_frames(video.glosses) and "it is too short for its glosses"

    videos, pool = (
        [*found.clips, *found.sentences, *found.no_signing],
        ThreadPoolExecutor(usable_cores()),
    )
    try:
        faults = list(track(pool.map(fault, videos), "finding hands", len(videos)))
    finally:
        pool.shutdown(cancel_futures=True)
    usable = [video for video, cause in zip(videos, faults, strict=True) if not cause]
    left_out = [
        f"{video.id}: {cause}" for video, cause in zip(videos, faults, strict=True) if cause
    ]
    if lost := sorted(
        {g for v in videos for g in v.glosses} - {g for v in usable for g in v.glosses}
    ):
        left_out += [
            f"{gloss}: none of its clips is usable, so it was not taught" for gloss in lost
        ]
    if not any(video.glosses for video in usable):
        raise CorpusError("\n".join(["no clip is usable", *left_out[:20]]))
    return usable, left_out


def _learn(
    videos: Sequence[Sentence],
    dev: Sequence[Sentence],
    splicing: Splicing,
    recipe: Recipe,
    run: Path,
    folder: Path,
) -> tuple[Card, list[Answer]]:
    """Train and export. The answers are for `dev`, or without any for the videos themselves."""
    # The network is too small to gain from more, and the other one needs a core.
    torch.set_num_threads(1)
    # Batches seldom have the same length twice, so the kernels kept for each would only pile up.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")
    # Training never sees dev, or picking its best epoch there would flatter the estimate.
    train(
        Corpus.of(run, "plain", {"train": [*videos], "dev": []}, splicing),
        run,
        recipe,
        device="cpu",
    )
    say("Exporting...")
    with showing(None):
        folder.mkdir(exist_ok=True)
        write_draft(Run(run), folder, "")
        card = fit(folder, Corpus.of(run, "plain", {"train": [*videos], "dev": [*dev]}, splicing))
        model = ModelFolder(folder)
        asked = DevSet.encode(model, Sessions(model, "cpu", None), dev or videos, "plain")
    heard = [asked.glosses(seen.read(model.fusion()).labels) for seen in asked.seen]
    return card, [Answer(s.sentence, glosses) for s, glosses in zip(asked.seen, heard, strict=True)]
