"""Reading VAC's two files. Both are pickles, which run whatever they name unless it is refused."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from numpy.lib import format as npy
from torch import Tensor

from signgloss.errors import ModelError, listed
from signgloss.text import as_shown

_NUMPY = [
    "numpy.ndarray",
    "numpy.dtype",
    *(
        f"numpy.{core}.multiarray.{f}"
        for core in ("core", "_core")
        for f in ("_reconstruct", "scalar")
    ),
]


class _Inert:
    """Stands in for any part of a NumPy array, and only keeps what it is given."""

    state: Any = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Inert]:
        if f"{module}.{name}" not in _NUMPY:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return _Inert


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The network's weights, from a whole checkpoint or a file of those alone."""
    with path.open("rb") as file:
        try:
            # The arrays are the states of random generators.
            with torch.serialization.safe_globals([(_Inert, name) for name in _NUMPY]):
                saved = torch.load(file, "cpu", weights_only=True)
        except Exception as error:  # A damaged pickle can raise anything.
            raise ModelError(
                f"{path} cannot be read as a PyTorch checkpoint: {_cause(error)}"
            ) from None
    weights = saved.get("model_state_dict", saved) if isinstance(saved, dict) else None
    if not isinstance(weights, dict) or not weights:
        raise ModelError(f"{path} is not a VAC or SMKD checkpoint: it holds no named weights")
    if not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in weights.items()):
        raise ModelError(
            f"{path} is not a VAC or SMKD checkpoint: it has {listed([*map(str, weights)], 5)}, "
            "and no weights under model_state_dict"
        )
    return weights


def _cause(error: Exception) -> str:
    """torch's own message advises letting the file run its code."""
    if named := re.search(r"GLOBAL (\S+)", str(error)):
        return f"it would run {named[1]}"
    return "it is cut short, of another kind, or from before PyTorch 1.6"


def read_glosses(path: Path) -> list[str]:
    """Of classes 1 and up, from a saved `{gloss: [class, count]}`."""
    with path.open("rb") as file:
        try:
            old = npy.read_magic(file) == (1, 0)
            (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
            (table,) = _Unpickler(file).load().state[-1]
            classes = {as_shown(gloss): int(entry[0]) for gloss, entry in table.items()}
        except Exception as error:
            cause = f": {error}" if str(error).startswith("it would run") else ""
            raise ModelError(
                f"{path} is not a gloss_dict.npy of {{gloss: [class, count]}}{cause}"
            ) from None
    if sorted(classes.values()) != list(range(1, len(table) + 1)):
        raise ModelError(
            f"{path} does not give each of the classes 1 to {len(table)} its own gloss"
        )
    if odd := [repr(gloss) for gloss in classes if gloss.split() != [gloss]]:
        raise ModelError(f"{path} has glosses that are empty or hold a space: {listed(odd, 5)}")
    return sorted(classes, key=classes.__getitem__)
