"""The frame encoder in int8: its layers are rewritten to suit whole numbers, and then quantised."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from signgloss.training.export.int8.layers import edited
from signgloss.training.export.int8.quantiser import prepare, quantise
from signgloss.training.export.int8.rounding import rounded
from signgloss.training.export.int8.stem import read_bytes
from signgloss.training.export.int8.winograd import shorten_convolutions
from signgloss.video import Pixels


def write_int8(source: Path, target: Path, pictures: Iterable[Pixels]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prepare(source, rewritten := Path(scratch, "rewritten.onnx"))
        with edited(rewritten) as layers:
            whole = read_bytes(layers)
            shorten_convolutions(layers)
        with edited(rewritten) as layers:
            for conv in layers.convolutions():
                conv.node.input[1] = layers.constant(rounded(conv.kernel))
        quantise(rewritten, target, pictures, whole)
