"""The network that VAC's and SMKD's weights belong to."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from signgloss.errors import ModelError
from signgloss.model.search.timing import STRIDE
from signgloss.training.backbones import misfits
from signgloss.training.network import SpatialEncoder
from signgloss.training.recipe import Architecture, load_recipe

_WIDTH = 1024
# The convolutions are unpadded, and use up this many frames at each end.
_MARGIN = 6


def architecture() -> Architecture:
    """Of the frame encoder, which is that of our own recipe."""
    return load_recipe("resnet18").model.untrained()


class Reader(nn.Module):
    """Their sequence model: (T, 512) to (ceil(T / 4), classes), as ours."""

    def __init__(self, features: int, classes: int, form: str) -> None:
        super().__init__()
        self.form, self.temporal = form, nn.Sequential()
        for channels in (features, _WIDTH):
            self.temporal.extend(
                [nn.Conv1d(channels, _WIDTH, 5), nn.BatchNorm1d(_WIDTH), nn.ReLU(), nn.MaxPool1d(2)]
            )
        self.blstm = nn.LSTM(_WIDTH, _WIDTH // 2, 2, bidirectional=True, batch_first=True)
        self.classifier = nn.Linear(_WIDTH, classes, bias=form == "vac")

    def forward(self, features: Tensor) -> Tensor:
        # They repeat the first and last picture, which comes to repeating its features.
        frames = features.shape[0]
        shown = torch.arange((frames + STRIDE - 1) // STRIDE * STRIDE + 2 * _MARGIN) - _MARGIN
        padded = features[shown.clamp(min=0).clamp(max=frames - 1)]
        visual = self.temporal(padded.T[None]).transpose(1, 2)
        log_probs: Tensor = self.classifier(self.blstm(visual)[0][0]).log_softmax(-1)
        return log_probs


def load_network(given: Mapping[str, Tensor], path: Path) -> tuple[SpatialEncoder, Reader]:
    """Every weight must be there and be used, so that no other network passes for this one."""
    # Training on several GPUs wraps the frame encoder, or all of it, in a `module`.
    weights = {".".join(p for p in k.split(".") if p != "module"): v for k, v in given.items()}
    _refuse_relatives(weights, path)
    form = "vac" if "classifier.bias" in weights else "smkd"
    if form == "smkd":
        columns = nn.functional.normalize(weights["classifier.weight"].float(), dim=0)
        weights["classifier.weight"] = columns.T
    encoder = SpatialEncoder(architecture())
    encoder.mean.fill_(127.5)
    encoder.scale.fill_(1 / 127.5)
    reader = Reader(encoder.features, len(weights["classifier.weight"]), form)
    parts = {
        "conv2d": encoder.backbone,
        "conv1d": nn.ModuleDict({"temporal_conv": reader.temporal}),
        "temporal_model": nn.ModuleDict({"rnn": reader.blstm}),
        "classifier": reader.classifier,
    }
    # Their second classifier serves only in training.
    if faults := misfits(nn.ModuleDict(parts), weights, unused="conv1d.fc."):
        raise ModelError(f"{path} is not VAC's or SMKD's ResNet-18 network: {faults}")
    if not all(each.isfinite().all() for each in weights.values()):
        raise ModelError(f"{path} has weights that are not finite; its training had diverged")
    return encoder.eval(), reader.eval()


def _refuse_relatives(weights: Mapping[str, Tensor], path: Path) -> None:
    if any(key.startswith("conv2d.corr") for key in weights):
        raise ModelError(
            f"{path} is a CorrNet checkpoint, which cannot be imported: its backbone mixes "
            "neighbouring frames, so it is not a frame encoder"
        )
    if "classifier.weight" not in weights or weights["classifier.weight"].ndim != 2:
        parts = ", ".join(list(dict.fromkeys(key.partition(".")[0] for key in weights))[:6])
        raise ModelError(
            f"{path} is not a VAC or SMKD checkpoint: its parts are {parts}, and theirs are "
            "conv2d, conv1d, temporal_model and classifier"
        )
