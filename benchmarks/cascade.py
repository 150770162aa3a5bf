"""Dev WER against the share of frames encoded: every cascade that export tries, and plain skipping.

    python benchmarks/cascade.py CORPUS MODEL... --plot docs/cascade.png

Each point is the mean over the models.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from signgloss.cli.console import shown_progress
from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features.cascade import Cascade
from signgloss.model.folder import ModelFolder
from signgloss.training.export.cascade import CONFIDENCES, STRIDES
from signgloss.training.export.dev_set import DevSet

CURVES = {"uniform skipping": [Cascade(strides=(stride,)) for stride in (1, 2, 3, 4, 5, 6, 8)]} | {
    f"cascade {strides}": [Cascade(strides=strides, confidence=each) for each in CONFIDENCES]
    for strides in STRIDES
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--plot", type=Path, required=True)
    arguments = parser.parse_args()
    sentences, protocol = (
        read_manifest(arguments.corpus / "dev.csv"),
        read_protocol(arguments.corpus),
    )
    points = defaultdict(list)
    for folder in map(ModelFolder, arguments.models):
        with shown_progress():
            dev = DevSet.encode(folder, Sessions(folder, "cpu", None), sentences, protocol)
        for name, cascades in CURVES.items():
            read = map(dev.through, cascades)
            points[name].append([(each.score().wer, 100 * each.share_encoded) for each in read])

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, curves), marker in zip(points.items(), "sov^D", strict=True):
        wer, share = np.mean(curves, axis=0).T
        print(name, *(f"{x:.0f}%: {y:.1f}" for x, y in zip(share, wer, strict=True)), sep="  ")
        style = {"color": "black", "linestyle": "--"} if "uniform" in name else {}
        axes.plot(share, wer, marker=marker, markersize=4, label=name, **style)
    axes.set(xlabel="Frames encoded (%)", ylabel="Dev WER (%)", xlim=(0, 102))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
