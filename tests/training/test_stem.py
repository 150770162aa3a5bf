"""The widened first convolution against the one it replaces, in ONNX Runtime."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import tiny_recipe

from signgloss.model.engine.runtime import Graph
from signgloss.training.export import graphs, precisions
from signgloss.training.export.stem import widen_stem
from signgloss.training.network import SpatialEncoder


def was_widened(encoder, size, folder):
    """Whether the graph changed. Its features must not."""
    torch.manual_seed(0)
    pictures = torch.randint(0, 256, (3, size, size, 1), dtype=torch.uint8)
    graphs.export_encoder(encoder, pictures, folder / "fp32.onnx")
    precisions.quantise(folder / "fp32.onnx", path := folder / "int8.onnx", pictures.numpy())
    plain = path.read_bytes()
    widen_stem(path)
    wide = path.read_bytes()
    assert np.array_equal(*(Graph(each, "cpu")(pictures.numpy()) for each in (plain, wide)))
    # CUDA sums in fp32, where another order can round a value to the next step.
    a, b = (Graph(each, "cpu", simulate_int8=True)(pictures.numpy()) for each in (plain, wide))
    assert np.abs(a - b).mean() <= 0.01 * np.abs(a).mean()
    return wide != plain


@settings(max_examples=25)
@given(st.integers(1, 8), st.integers(0, 4), st.integers(1, 3), st.sampled_from([16, 18, 20]))
@example(7, 3, 2, 16)
@example(3, 1, 2, 20)
@example(2, 0, 2, 16)
@example(8, 3, 2, 20)
@example(7, 3, 2, 18)
def test_any_first_layer_gives_the_same_features(tmp_path_factory, kernel, pad, stride, size):
    torch.manual_seed(0)
    encoder = SpatialEncoder(tiny_recipe().model)
    conv = torch.nn.Conv2d(3, 8, kernel, stride, pad, bias=kernel != 3)
    encoder.backbone = torch.nn.Sequential(conv, torch.nn.ReLU(), torch.nn.Flatten())
    halves = stride == 2 and size % 4 == 0 and kernel - 2 * pad in (1, 2)
    assert was_widened(encoder, size, tmp_path_factory.mktemp("stem")) == halves


@pytest.mark.parametrize(
    ("backbone", "widened"),
    [("test_resnet", True), ("test_efficientnet", True), ("test_vit", False)],
)
def test_whole_networks_give_the_same_features(tmp_path, backbone, widened):
    encoder = SpatialEncoder(tiny_recipe(f"model.backbone={backbone}").model)
    assert was_widened(encoder, 48, tmp_path) == widened
