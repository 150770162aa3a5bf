"""The 2D networks that can be a frame encoder: GoogLeNet, or anything in timm."""

import logging
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import timm
import torchvision
from huggingface_hub import constants as hub
from timm.models import load_state_dict
from torch import Tensor, nn

from signgloss.errors import TrainingError, listed
from signgloss.training.recipe import Architecture

# timm warns about the classifier weights that a frame encoder has no use for.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)

# Mirrors tell their users to wait for decades, and the hub's client overflows past 24 days.
_DAY = 24 * 3600
hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, _DAY)
hub.HF_HUB_DOWNLOAD_TIMEOUT = min(hub.HF_HUB_DOWNLOAD_TIMEOUT, _DAY)


class Backbone(NamedTuple):
    network: nn.Module
    """Normalised (frames, 3, size, size) to (frames, features)."""
    mean: Sequence[float]
    std: Sequence[float]


def build_backbone(architecture: Architecture) -> Backbone:
    name = architecture.backbone
    if name != "googlenet" and not timm.is_model(name):
        raise TrainingError(f"model.backbone: {name!r} is neither googlenet nor a timm model")
    try:
        return _googlenet(architecture) if name == "googlenet" else _from_timm(architecture)
    except TrainingError:
        raise
    except Exception as error:  # The hubs and their HTTP clients share no base class.
        raise TrainingError(
            f"{name} cannot be loaded: {error}\nWithout a network connection, set model.pretrained "
            "to a weights file, or to false. Otherwise check model.depth (0 keeps it whole)."
        ) from error


def _googlenet(architecture: Architecture) -> Backbone:
    network = torchvision.models.googlenet(aux_logits=False, init_weights=False)
    network.dropout = network.fc = nn.Identity()
    if architecture.pretrained is not False:
        weights = (
            load_state_dict(architecture.pretrained)
            if isinstance(architecture.pretrained, str)
            else torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True)
        )
        _load_all(network, weights, ("fc.", "aux1.", "aux2."), architecture)
    # These weights were trained on pixels scaled to [-1, 1].
    return Backbone(network, [0.5] * 3, [0.5] * 3)


def _from_timm(architecture: Architecture) -> Backbone:
    config: Any = timm.get_pretrained_cfg(architecture.backbone)
    options: dict[str, Any] = {"img_size": architecture.size} if config.fixed_input_size else {}
    if isinstance(file := architecture.pretrained, str):
        # timm only logs the weights that a file lacks, except with a network's own loader.
        own_loader = file.endswith(".npz")
        if not own_loader:
            whole = timm.create_model(architecture.backbone, num_classes=0, **options)
            rename = getattr(sys.modules[whole.__module__], "checkpoint_filter_fn", None)
            weights, heads = load_state_dict(file), config.classifier or ()
            _load_all(whole, rename(weights, whole) if rename else weights, heads, architecture)
        options["pretrained_cfg_overlay"] = {"file": file, "custom_load": own_loader}
    options["pretrained"] = architecture.pretrained is not False
    if not architecture.depth:
        network = timm.create_model(architecture.backbone, num_classes=0, **options)
    else:
        last = [architecture.depth - 1]
        network = _Pooled(
            timm.create_model(
                architecture.backbone, features_only=True, out_indices=last, **options
            ),
            architecture.pooling,
        )
    return Backbone(network, config.mean, config.std)


def _load_all(
    network: nn.Module,
    weights: Mapping[str, Tensor],
    heads: str | tuple[str, ...],
    architecture: Architecture,
) -> None:
    """The file must be of this very network. Only its classifier, under `heads`, is left over."""
    if faults := misfits(network, weights, unused=heads):
        raise TrainingError(
            f"model.pretrained: {architecture.pretrained} does not hold weights of "
            f"{architecture.backbone}: {faults}"
        )


def misfits(
    network: nn.Module, weights: Mapping[str, Tensor], unused: str | tuple[str, ...]
) -> str:
    """Load the weights that fit, and say what is wrong with the rest."""
    expected = network.state_dict()
    reshaped = [
        key for key in expected if key in weights and weights[key].shape != expected[key].shape
    ]
    fitting = {key: weights[key] for key in weights if key not in reshaped}
    missing, unexpected = network.load_state_dict(fitting, strict=False)
    faults = {
        "has another shape for": reshaped,
        "lacks": [key for key in missing if key not in reshaped],
        "also has": [key for key in unexpected if not key.startswith(unused)],
    }
    return "; ".join(f"it {fault} {listed(keys, 3)}" for fault, keys in faults.items() if keys)


class _Pooled(nn.Module):
    def __init__(self, stages: nn.Module, pooling: str) -> None:
        super().__init__()
        self.stages, self.pooling = stages, pooling

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.stages(images)[-1]
        if getattr(self.stages, "output_fmt", None) == "NHWC":
            maps = maps.permute(0, 3, 1, 2)
        # Hands are a small part of the picture, and a mean dilutes them with the background.
        return maps.amax((2, 3)) if self.pooling == "max" else maps.mean((2, 3))
