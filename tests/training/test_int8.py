"""The int8 frame encoder against the fp32 one, in ONNX Runtime."""

from itertools import combinations, product

import numpy as np
import onnx
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import SAMPLE, tiny_recipe
from torch import nn

from signgloss.model.engine.probe import deviation
from signgloss.model.engine.runtime import Graph, import_runtime
from signgloss.options import Excerpt
from signgloss.training.export.graphs import export_encoder
from signgloss.training.export.int8 import write_int8
from signgloss.training.export.int8.layers import Layers, edited
from signgloss.training.export.int8.quantiser import prepare, quantise
from signgloss.training.export.int8.rounding import LEVELS, rounded
from signgloss.training.export.int8.stem import read_bytes
from signgloss.training.export.int8.winograd import shorten_convolutions
from signgloss.training.network import SpatialEncoder
from signgloss.video import InputSpec, read_pictures


def exported(folder, backbone, pictures):
    """The fp32 graph of a timm network's name, or of some layers."""
    torch.manual_seed(0)
    if isinstance(backbone, str):
        encoder = SpatialEncoder(tiny_recipe(f"model.backbone={backbone}").model)
    else:
        encoder = SpatialEncoder(tiny_recipe().model)
        encoder.backbone = nn.Sequential(*backbone, nn.Flatten())
        encoder.mean, encoder.scale = torch.tensor([124.0, 116, 104]), torch.tensor([1, 2, 3]) / 99
    export_encoder(encoder, torch.from_numpy(pictures), folder / "fp32.onnx")
    return folder / "fp32.onnx"


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, (3, *shape), np.uint8)


def off_by(graph, exact, pictures, **how):
    return deviation(Graph(graph, "cpu", **how)(pictures), Graph(exact, "cpu")(pictures))


def plainly_off_by(exact, pictures):
    """What the quantiser makes of the graph as it is."""
    prepare(exact, plain := exact.with_name("plain.onnx"))
    quantise(plain, plain, pictures, whole={})
    return off_by(plain, exact, pictures)


def rewritten(exact, rewrite):
    prepare(exact, path := exact.with_name("rewritten.onnx"))
    with edited(path) as layers:
        rewrite(layers)
    return path


def kernels(path):
    return [conv.kernel for conv in Layers(onnx.load(path).graph).convolutions()]


@settings(max_examples=20)
@given(st.integers(1, 8), st.integers(0, 4), st.integers(1, 4), st.integers(9, 12), st.booleans())
@example(7, 3, 2, 12, False)
@example(7, 3, 2, 11, True)
@example(4, 0, 4, 11, False)
def test_any_first_layer_reads_bytes_as_it_read_normalised_pixels(
    tmp_path_factory, kernel, pad, stride, size, grey
):
    torch.manual_seed(0)
    conv = nn.Conv2d(3, 8, kernel, stride, pad, bias=kernel != 3)
    # Weights that need no rounding leave only the rearrangement to go wrong.
    steps = torch.randint(-LEVELS, LEVELS, conv.weight.shape).float()
    steps[:, 0, 0, 0] = LEVELS
    conv.weight.data = steps / torch.tensor([1, 2, 3])[:, None, None]
    pictures = noise(size, size, 1 if grey else 3)
    exact = exported(tmp_path_factory.mktemp("stem"), [conv], pictures)
    assert kernels(path := rewritten(exact, read_bytes))[0].shape[1] == 3 * stride**2
    assert off_by(path, exact, pictures) < 1e-5


@settings(max_examples=10)
@given(st.integers(6, 9), st.sampled_from([nn.ReLU, nn.SiLU, nn.Identity]), st.booleans())
def test_a_shortened_convolution_gives_the_same_values(tmp_path_factory, size, activation, bias):
    layers = [nn.Conv2d(3, 128, 1), nn.Conv2d(128, 192, 3, padding=1, bias=bias), activation()]
    exact = exported(tmp_path_factory.mktemp("rows"), layers, pictures := noise(size, size, 3))
    path = rewritten(exact, shorten_convolutions)
    assert [each.shape[2:] for each in kernels(path)] == [(1, 1)] + 4 * [(1, 3)]
    assert off_by(path, exact, pictures) < 1e-5


@given(arrays(np.float32, (2, 3, 3, 3), elements=st.floats(-4, 4, width=32)), st.booleans())
def test_rounding_keeps_each_filters_step_and_ends_on_it(kernel, colours):
    result, largest = rounded(kernel, colours=colours), np.abs(kernel).max((1, 2, 3), keepdims=True)
    assert np.allclose(np.abs(result).max((1, 2, 3), keepdims=True), largest, atol=1e-11)
    steps = result / largest.clip(min=1e-12) * LEVELS
    assert np.allclose(steps, steps.round(), atol=1e-3)
    assert np.allclose(rounded(result), result, atol=1e-5)


def test_edge_filters_see_in_int8_what_they_see_in_fp32(tmp_path):
    """A trained first layer ignores brightness. Plain rounding lets it through, and adds grain."""
    spec = InputSpec(fps=2, aspect=1, resize=48, size=48, grey=False)
    pictures = np.stack([*read_pictures(SAMPLE, spec, Excerpt())])
    brightness = np.linspace(0, 224, len(pictures), dtype=np.uint8)
    pictures = pictures // 8 + brightness[:, None, None, None]
    torch.manual_seed(0)
    conv = nn.Conv2d(3, 16, 7, 2, bias=False)
    conv.weight.data = conv.weight.data**5
    conv.weight.data -= conv.weight.data.mean((2, 3), keepdim=True)
    exact = exported(tmp_path, [conv], pictures)
    write_int8(exact, ours := tmp_path / "ours.onnx", pictures)
    assert off_by(ours, exact, pictures) < min(0.1, plainly_off_by(exact, pictures) / 4)


class Branches(nn.Module):
    """One is shortened, one is small beside it, and one is read twice."""

    def __init__(self):
        super().__init__()
        self.wide, self.narrow = nn.Conv2d(128, 128, 3, padding=1), nn.Conv2d(128, 16, 1)

    def forward(self, x):
        return torch.cat([self.wide(x).relu(), self.narrow(x).relu(), x], 1)


class Joined(nn.Module):
    """Each activation after a shortened convolution and after a plain one."""

    def __init__(self, activations):
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(nn.Conv2d(96, 96, side, padding=side // 2), activation())
            for activation, side in product(activations, (1, 3))
        )

    def forward(self, x):
        return torch.cat([branch(9 * x) for branch in self.branches], 1)


@pytest.mark.parametrize("pair", [*combinations([nn.ReLU, nn.ReLU6, nn.Hardtanh, nn.Identity], 2)])
def test_a_joined_branch_keeps_its_activation(tmp_path, pair):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 96, 1), Joined(pair), nn.Conv2d(4 * 96, 8, 1)]
    exact = exported(tmp_path, layers, pictures := noise(8, 8, 3))
    write_int8(exact, path := tmp_path / "int8.onnx", pictures)
    assert off_by(path, exact, pictures) < 0.06


def test_a_pruned_filter_keeps_its_bias(tmp_path):
    torch.manual_seed(0)
    conv = nn.Conv2d(3, 8, 3, 2)
    conv.weight.data[:4], conv.bias.data[:4] = 0, 0.45
    exact = exported(tmp_path, [conv], pictures := noise(8, 8, 3))
    write_int8(exact, path := tmp_path / "int8.onnx", pictures)
    assert off_by(path, exact, pictures) < 0.03


def test_nothing_is_converted_between_the_first_convolution_and_the_last(tmp_path):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 128, 7, 2, 3), nn.ReLU(), Branches(), nn.MaxPool2d(2)]
    exact = exported(tmp_path, [*layers, nn.Conv2d(272, 8, 1)], pictures := noise(14, 14, 3))
    write_int8(exact, path := tmp_path / "int8.onnx", pictures)
    assert off_by(path, exact, pictures) < 0.05
    options = import_runtime().SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "run.onnx"), 3
    import_runtime().InferenceSession(path, options, ["CPUExecutionProvider"])
    kinds = [node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node]
    assert kinds.count("QLinearConv") == 3 + 9
    assert [kind for kind in kinds if "uantize" in kind] == ["DequantizeLinear"]


@pytest.mark.parametrize(
    "backbone", ["test_resnet", "test_vit", "test_convnext", "test_efficientnet", "test_nfnet"]
)
def test_whole_networks_keep_their_features(tmp_path, backbone):
    exact = exported(tmp_path, backbone, pictures := noise(48, 48, 1))
    write_int8(exact, path := tmp_path / "int8.onnx", pictures)
    most = min(0.3, 1.25 * plainly_off_by(exact, pictures))
    assert off_by(path, exact, pictures) < most
    assert off_by(path, exact, pictures, simulate_int8=True) < most  # As CUDA runs it.
