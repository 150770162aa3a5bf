"""Made-up inputs and what the graphs gave for them at export, to test a device against."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signgloss.errors import DeviceError, ModelError
from signgloss.model.folder import PROBE, ModelFolder
from signgloss.model.search.beam import Floats

FRAMES = 4
# Odd before both poolings, so each has a partial window, which libraries treat differently.
SEQUENCE_FRAMES = 13


@dataclass(frozen=True)
class Trial:
    """One graph's input and, if the model has a probe, the output that it must come close to."""

    graph: str
    given: NDArray[Any]
    expected: Floats | None = None
    tolerance: float = 0

    def repeated(self, frames: int) -> Trial:
        """At another length, for a graph that treats each frame alone."""
        expected = None if self.expected is None else repeat(self.expected, frames)
        return Trial(self.graph, repeat(self.given, frames), expected, self.tolerance)

    def run(self, graph: Callable[[Any], Floats], shape: tuple[int, ...], device: str) -> None:
        if fault := self._fault(graph(self.given), shape):
            raise DeviceError(f"{self.graph} fails its check on {device}: {fault}")

    def _fault(self, actual: Floats, shape: tuple[int, ...]) -> str | None:
        if actual.shape != shape:
            return f"its output has the shape {actual.shape}, not {shape}"
        if self.expected is None or (found := deviation(actual, self.expected)) <= self.tolerance:
            return None
        return (
            f"its output is {found:.1%} from the exported one, and {self.tolerance:.1%} is allowed"
        )


def deviation(actual: Floats, expected: Floats) -> float:
    """The worst row's error, relative to the length of an average row."""
    errors = (actual.astype(float) - expected).reshape(len(expected), -1)
    usual = np.linalg.norm(expected) / len(expected) ** 0.5
    return float(np.linalg.norm(errors, axis=1).max() / max(usual, 1e-6))


def repeat(rows: NDArray[Any], count: int) -> NDArray[Any]:
    return rows[np.arange(count) % len(rows)]


def pack(trials: list[Trial]) -> bytes:
    arrays: dict[str, Any] = {
        f"{trial.graph}/{field}": getattr(trial, field)
        for trial in trials
        for field in ("given", "expected", "tolerance")
    }
    np.savez_compressed(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()


def read_probe(folder: ModelFolder) -> dict[str, Trial]:
    """Each trial by its graph's file name. A model need not have any."""
    if PROBE not in folder.card.checksums:
        return {}
    content = io.BytesIO(folder.read(PROBE))
    try:
        with np.load(content, allow_pickle=False) as arrays:
            graphs = {name.partition("/")[0] for name in arrays}
            return {graph: _unpack(arrays, graph) for graph in graphs}
    except Exception as error:  # Those of zipfile, zlib and numpy share no base class.
        raise ModelError(f"the {PROBE} of {folder.id.name} is damaged: {error}") from None


def _unpack(arrays: Mapping[str, Any], graph: str) -> Trial:
    given, expected = arrays[f"{graph}/given"], arrays[f"{graph}/expected"]
    return Trial(graph, given, expected, float(arrays[f"{graph}/tolerance"]))
