"""How well a model's confidences and its `uncertain` mark hold up on signers it was not fitted to.

python benchmarks/doubt.py MODEL CORPUS [--split test] [--foreign VIDEO...]
"""

import argparse
from pathlib import Path

import numpy as np

from signgloss import Recognizer, VideoError
from signgloss.cli.console import shown_progress
from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features.cascade import EVERY_FRAME
from signgloss.model.folder import ModelFolder
from signgloss.training.export.confidence import fit_curve, outcomes
from signgloss.training.export.dev_set import DevSet


def outcomes_of(model, manifest):
    folder = ModelFolder(model)
    with shown_progress():
        sentences, protocol = read_manifest(manifest), read_protocol(manifest.parent)
        encoded = DevSet.encode(folder, Sessions(folder, "cpu", None), sentences, protocol)
    found = outcomes(encoded.through(folder.card.cascade or EVERY_FRAME), folder.fusion())
    return dict(zip(("gloss", "sentence"), found, strict=True))


def forecasts(fitted_to, curve, judged):
    """Rows of: right, calibrated, a constant, the network's own."""
    constant = np.mean([each.right for each in fitted_to])
    return [(each.right, curve(each.probability), constant, each.probability) for each in judged]


def holding_out_each_signer(found):
    rows = []
    for signer in {each.signer for each in found}:
        others = [each for each in found if each.signer != signer]
        rows += forecasts(others, fit_curve(others), [e for e in found if e.signer == signer])
    return rows


def describe(name, rows):
    right, *columns = np.array(rows, float).T
    print(f"{name}: {len(right)} answers, {right.mean():.1%} right")
    for kind, confidence in zip(("calibrated", "constant", "raw"), columns, strict=True):
        bins = np.minimum(9, (10 * confidence).astype(int))
        error = np.abs(np.bincount(bins, confidence - right)).sum() / len(right)
        brier = np.mean((confidence - right) ** 2)
        print(f"  {kind:10}  Brier {brier:.4f}, calibration error {error:.3f}")


def count_marks(recognizer, manifest):
    sentences = read_manifest(manifest)
    results = [recognizer.recognize(s.video, **dict(s.excerpt)) for s in sentences]
    wrong = [tuple(r.text.split()) != s.glosses for r, s in zip(results, sentences, strict=True)]
    print(
        f"{manifest.name}: {sum(r.uncertain for r in results)} of {len(results)} uncertain "
        f"({sum(r.unfamiliar for r in results)} unfamiliar), among them "
        f"{sum(r.uncertain and w for r, w in zip(results, wrong, strict=True))} "
        f"of the {sum(wrong)} with an error"
    )


def count_foreign(recognizer, videos):
    results = {}
    for video in videos:
        try:
            results[video] = recognizer.recognize(video)
        except VideoError as error:
            print(f"  refused: {video.name}: {error}")
    missed = [video.name for video, r in results.items() if r.text and not r.uncertain]
    print(
        f"foreign video: {len(results) - len(missed)} of {len(results)} empty or uncertain "
        f"({sum(r.unfamiliar for r in results.values())} unfamiliar, "
        f"{sum(not r.text for r in results.values())} empty); not: {missed}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="dev", choices=["dev", "test"])
    parser.add_argument("--foreign", nargs="*", type=Path, default=[])
    arguments = parser.parse_args()
    model, manifest = arguments.model, arguments.corpus / f"{arguments.split}.csv"

    dev = outcomes_of(model, arguments.corpus / "dev.csv")
    for kind, found in dev.items():
        describe(f"{kind}, each dev signer held out", holding_out_each_signer(found))
    if arguments.split == "test":
        calibration = ModelFolder(model).card.calibration
        for kind, found in outcomes_of(model, manifest).items():
            describe(f"{kind}, test", forecasts(dev[kind], getattr(calibration, kind), found))
    recognizer = Recognizer(model, device="cpu")
    count_marks(recognizer, manifest)
    if arguments.foreign:
        count_foreign(recognizer, arguments.foreign)


if __name__ == "__main__":
    main()
