"""ONNX Runtime's quantiser, as it is set for a frame encoder and for a sequence model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import NodeProto

from signgloss.model.engine.runtime import import_runtime
from signgloss.training.export.graphs import quietly
from signgloss.training.export.int8.layers import Layers, edited
from signgloss.video import Pixels

# Pooling and joins stay in int8 so that nothing is converted between convolutions. The final
# average stays in float, where it costs little.
_QUANTISED = ["Conv", "Gemm", "MatMul", "Add", "Relu", "Clip", "MaxPool", "AveragePool", "Concat"]
_ROUNDING = ("QuantizeLinear", "DequantizeLinear")
_MOVING = ("Transpose", "Reshape", "Slice")


def prepare(source: Path, target: Path) -> None:
    """Fold what is constant, so that every layer's weights are plain to see."""
    import_runtime()
    from onnxruntime import quantization

    with quietly():
        quantization.quant_pre_process(source, target, skip_symbolic_shape=True)


def quantise(
    prepared: Path, target: Path, pictures: Iterable[Pixels], whole: Mapping[str, int]
) -> None:
    """Static int8, so that a frame's features do not depend on the rest of its chunk.

    Each range is the widest seen, because clipping peaks makes the worst frames worse.
    `whole` has the values that need no rounding, each with the byte that stands for 0.
    """
    import_runtime()
    from onnxruntime import quantization

    feeds, byte = ({"pictures": each[None]} for each in pictures), quantization.QuantType.QUInt8
    exact = {"quant_type": byte, "scale": np.array(1, np.float32)}
    given = {name: [exact | {"zero_point": np.array(at, np.uint8)}] for name, at in whole.items()}
    kinds = {node.output[0]: node.op_type for node in onnx.load(prepared).graph.node}
    with quietly():
        quantization.quantize_static(
            prepared,
            target,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            op_types_to_quantize=_QUANTISED,
            activation_type=byte,
            per_channel=True,
            reduce_range=True,  # To the steps that `rounded` keeps to.
            extra_options={"TensorQuantOverrides": given},
        )
    with edited(target) as layers:
        _join_by_copying(layers, kinds)


def quantise_sequence(source: Path, target: Path) -> None:
    """Dynamic int8, which needs no calibration. It would slow the convolutions, so they stay."""
    import_runtime()
    from onnxruntime import quantization

    prepare(source, target)
    with quietly():
        quantization.quantize_dynamic(
            target, target, ["LSTM", "MatMul"], per_channel=True, reduce_range=True
        )


def _join_by_copying(layers: Layers, kinds: Mapping[str, str]) -> None:
    """Convolutions that are only joined take the join's scale, and so are rounded once.

    The quantiser drops a Relu or Clip and leaves its work to the range of a byte, so that range
    must still end where it did. `kinds` says which layer made each value before then.
    """
    for join in (node for node in layers.nodes if node.op_type == "Concat"):
        if [node.op_type for node in layers.users[join.output[0]]] != ["QuantizeLinear"]:
            continue
        _, scale, zero = layers.users[join.output[0]][0].input
        unharmed = ["Conv"] if layers.constants[zero] else ["Conv", "Relu"]
        for name in join.input:
            roundings, value = _back_to_convolution(layers, name)
            for node in roundings if kinds.get(value) in unharmed else ():
                node.input[1:] = [scale, zero]


def _back_to_convolution(layers: Layers, name: str) -> tuple[list[NodeProto], str]:
    """The roundings on the way, and its output. There are none if another layer shares the way."""
    roundings: list[NodeProto] = []
    while (node := layers.makers.get(name)) and len(layers.users[name]) == 1:
        if node.op_type == "Conv":
            return roundings, name
        if node.op_type in _ROUNDING:
            roundings.append(node)
        elif node.op_type not in _MOVING:
            break
        name = node.input[0]
    return [], name
