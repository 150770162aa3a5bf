"""The frame encoder in fp16, and the probe by which a device is checked in each precision."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from signgloss.errors import TrainingError
from signgloss.files import exists
from signgloss.model.engine.probe import (
    SEQUENCE_FRAMES,
    Trial,
    deviation,
    pack,
    repeat,
)
from signgloss.model.engine.runtime import Graph, import_runtime
from signgloss.model.folder import INT8_SEQUENCE, NOVELTY, PROBE, SEQUENCE, Precision, encoder_file
from signgloss.model.search.beam import Floats
from signgloss.video import Pixels

# Several times what rounding does, and far less than a fault does.
TOLERANCE: dict[Precision, float] = {"fp32": 0.05, "fp16": 0.05, "int8": 0.1}
_SEQUENCE_TOLERANCE = 0.02

# Leaves a GPU room to round in another order and still pass the probe.
_MOST_DEVIATION = TOLERANCE["fp16"] / 2


class Half(NamedTuple):
    graph: bytes
    stand_in: bytes
    """The same with explicit rounding after each layer, so that values overflow as on a GPU.

    A CPU without fp16 kernels runs `graph` in fp32 throughout, and only its weights are rounded.
    """


def halve(fp32: bytes, pictures: Pixels) -> Half:
    """Convert the encoder, and check that it gives nearly the same features for `pictures`."""
    # The normalisation stays in fp32, so that a pixel is rounded once, when it is near zero.
    normalisation, backbone = _split(fp32)
    layers = sorted({node.op_type for node in backbone.graph.node})
    half = Half(
        _join(normalisation, _convert(backbone)),
        _join(normalisation, _convert(backbone, in_fp32=layers)),
    )
    expected = _encode(fp32, pictures)
    found = max(deviation(_encode(graph, pictures), expected) for graph in half)
    if found > _MOST_DEVIATION:
        raise TrainingError(f"its features are {found:.1%} from those of fp32")
    return half


def _split(encoder: bytes) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    model = onnx.shape_inference.infer_shapes(encoder)
    # `scale` is SpatialEncoder's buffer, the last step of its normalisation.
    normalised = next(list(node.output) for node in model.graph.node if "scale" in node.input)
    extract = onnx.utils.Extractor(model).extract_model
    return extract(["pictures"], normalised), extract(normalised, ["features"])


def _convert(backbone: onnx.ModelProto, in_fp32: list[str] | None = None) -> onnx.ModelProto:
    """Layers of the kinds `in_fp32` compute in fp32, from and to fp16."""
    import_runtime()
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    converted: onnx.ModelProto = convert_float_to_float16(
        backbone, keep_io_types=True, op_block_list=in_fp32, force_fp16_initializers=bool(in_fp32)
    )
    OnnxModel(converted).topological_sort(is_deterministic=True)
    return converted


def _join(first: onnx.ModelProto, second: onnx.ModelProto) -> bytes:
    link = (first.graph.output[0].name, second.graph.input[0].name)
    del first.graph.value_info[:]  # Both describe the link, which merging refuses.
    content: bytes = onnx.compose.merge_models(first, second, [link]).SerializeToString()
    return content


def _encode(encoder: bytes, pictures: Pixels) -> Floats:
    graph = Graph(encoder, "cpu")
    return np.concatenate([graph(picture[None]) for picture in pictures])


def write_probe(folder: Path, inputs: NDArray[Any], precisions: Iterable[Precision]) -> None:
    trials = []
    for precision in precisions:
        name, tolerance = encoder_file(precision), TOLERANCE[precision]
        graph = folder / name
        features = Graph(graph, "cpu")(inputs)
        if precision == "int8":
            # Networks differ widely in how far one differently rounded value spreads.
            simulated = Graph(graph, "cpu", simulate_int8=True)(inputs)
            tolerance = max(tolerance, 3 * deviation(simulated, features))
        trials.append(Trial(name, inputs, features, tolerance))
    features = repeat(features, SEQUENCE_FRAMES)
    for name in (each for each in (SEQUENCE, INT8_SEQUENCE, NOVELTY) if exists(folder / each)):
        expected = Graph(folder / name, "cpu")(features)
        trials.append(Trial(name, features, expected, _SEQUENCE_TOLERANCE))
    (folder / PROBE).write_bytes(pack(trials))
