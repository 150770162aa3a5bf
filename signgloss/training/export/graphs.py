"""The first half of export: the network as ONNX graphs, checked against PyTorch."""

import copy
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from signgloss.errors import TrainingError
from signgloss.model.engine.runtime import open_session
from signgloss.model.folder import SEQUENCE, encoder_file
from signgloss.training.data.front_end import FrontEnd
from signgloss.training.hand_encoder import HandEncoder
from signgloss.training.network import Network, SequenceModel, SpatialEncoder


def write_graphs(network: Network, front_end: FrontEnd, folder: Path) -> None:
    """The fp32 frame encoder and the sequence model, each checked against PyTorch."""
    inputs = torch.from_numpy(front_end.made_up())
    features = export_encoder(network.spatial, inputs, folder / encoder_file("fp32"))
    export_sequence(network.sequence, features, folder / SEQUENCE)
    for name, content in front_end.files().items():
        (folder / name).write_bytes(content)


class _OneSentence(nn.Module):
    def __init__(self, sequence: SequenceModel) -> None:
        super().__init__()
        self.sequence = sequence

    def forward(self, features: Tensor) -> Tensor:
        return self.sequence.alone(features)


@torch.no_grad()
def export_encoder(encoder: SpatialEncoder | HandEncoder, inputs: Tensor, path: Path) -> Tensor:
    """Write the graph, check it on these inputs, and return their features."""
    traced = _by_rows(encoder, inputs) if isinstance(encoder, SpatialEncoder) else encoder
    _trace(traced, inputs[:2], path, encoder.input_name, "features")
    for count in (1, 3, 8):
        features: Tensor = encoder(_repeat(inputs, count))
        _check(path, encoder.input_name, _repeat(inputs, count), features)
    return features


def export_sequence(sequence: SequenceModel, features: Tensor, path: Path) -> None:
    """The graph of one sentence, checked against the path that batches take in training."""

    def in_training(clip: Tensor) -> Tensor:
        log_probs: Tensor = sequence(clip, [len(clip)])[0].log_probs[0]
        return log_probs

    export_reader(_OneSentence(sequence), in_training, features, path)


@torch.no_grad()
def export_reader(
    reader: nn.Module, expected: Callable[[Tensor], Tensor], features: Tensor, path: Path
) -> None:
    """Write any sequence model's graph, and check it at lengths that it was not traced at."""
    _trace(reader, _repeat(features, 24), path, "features", "log_probs")
    for frames in (1, 2, 5, 18, 63, 300):
        clip = _repeat(features, frames)
        _check(path, "features", clip, expected(clip))


@torch.no_grad()
def export_novelty(distance: nn.Module, features: Tensor, path: Path) -> None:
    _trace(distance, features[:2], path, "features", "distances")
    _check(path, "features", _repeat(features, 5), distance(_repeat(features, 5)))


def _by_rows(encoder: SpatialEncoder, pictures: Tensor) -> SpatialEncoder:
    """The same arithmetic, with the normalisation's constants as long as a row of pixels.

    ONNX Runtime broadcasts over three channels so slowly that it took a seventh of the encoder.
    """
    encoder, (width, channels) = copy.deepcopy(encoder), pictures.shape[2:]
    encoder.mean, encoder.scale = encoder.mean.repeat(width, 1), encoder.scale.repeat(width, 1)
    if channels == 1:
        encoder.register_forward_pre_hook(lambda _, grey: torch.cat(3 * grey, dim=3))
    return encoder


def _repeat(rows: Tensor, count: int) -> Tensor:
    return rows[torch.arange(count) % len(rows)]


def _trace(module: nn.Module, example: Tensor, path: Path, source: str, result: str) -> None:
    with quietly():
        torch.onnx.export(
            module.eval(),
            (example,),
            path,
            input_names=[source],
            output_names=[result],
            dynamic_axes={source: {0: "frames"}, result: {0: f"{result}_rows"}},
            opset_version=18,
            # The default exporter cannot keep an LSTM's length variable.
            dynamo=False,
        )


def _check(path: Path, name: str, value: Tensor, expected: Tensor) -> None:
    (actual,) = open_session(path, "cpu").run(None, {name: value.numpy()})
    tolerance = 1e-3 * max(1.0, expected.abs().max().item())
    if actual.shape != expected.shape or not np.allclose(actual, expected.numpy(), 0, tolerance):
        raise TrainingError(f"{path.name} differs from the PyTorch network at {len(value)} frames")


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter and quantiser give advice that the checks here make redundant."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
