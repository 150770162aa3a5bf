"""A faster first convolution for the int8 frame encoder, with the very same output.

ONNX Runtime's direct int8 kernel needs a multiple of four channels. With three, it copies out
every patch first, which takes a sixth of ResNet-18's time. But four neighbouring pixels are already
twelve channels in memory, so the layer can read those and write two output pixels a step.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, NodeProto, helper, numpy_helper

_PIXELS, _STRIDE, _COLOURS = 4, 2, 3
_OUTPUTS = _PIXELS // _STRIDE


class _Stem(NamedTuple):
    before: NodeProto
    conv: NodeProto
    after: NodeProto
    parameters: list[NodeProto]
    """What dequantises the kernel, and the bias if that is quantised."""
    options: dict[str, Any]
    source: list[int]
    result: list[int]
    """Both are (channels, height, width)."""


def widen_stem(path: Path) -> None:
    """Change a quantised graph's file, if it begins as most convolutional networks do."""
    model = onnx.load(path)
    graph = model.graph
    if not (stem := _find_stem(graph)):
        return
    _widen(graph, stem)
    (_, height, width), (channels, *size) = stem.source, stem.result
    packed = [height, width // _PIXELS, _PIXELS * _COLOURS]
    nodes = list(graph.node)
    at = nodes.index(stem.after) + 1
    nodes[at:at] = _regrouped(graph, "pairs", stem.after.output[0], [*size, channels])
    at = nodes.index(stem.before)
    nodes[at:at] = _regrouped(graph, stem.before.input[0], "blocks", packed)
    stem.before.input[0], stem.after.output[0] = "blocks", "pairs"
    used = {name for node in nodes for name in node.input}
    constants = [each for each in graph.initializer if each.name in used]
    widened = helper.make_graph(nodes, graph.name, graph.input, graph.output, constants)
    graph.CopyFrom(widened)
    onnx.save(model, path)


def _find_stem(graph: GraphProto) -> _Stem | None:
    makers = {name: node for node in graph.node for name in node.output}
    uses = Counter(name for node in graph.node for name in node.input)
    shapes = {
        each.name: [dim.dim_value for dim in each.type.tensor_type.shape.dim[1:]]
        for each in graph.value_info
    }
    quantised = (node for node in graph.node if node.op_type == "QuantizeLinear")
    for after in quantised:
        if (conv := makers.get(after.input[0])) and conv.op_type == "Conv":
            break
    else:
        return None
    links = [name for name in conv.input if name in makers]
    before, *parameters = (makers[name] for name in links)
    if not parameters or any(uses[name] > 1 for name in (*links, *conv.output)):
        return None
    options = {each.name: helper.get_attribute_value(each) for each in conv.attribute}
    source, result = shapes.get(makers[before.input[0]].input[0]), shapes.get(conv.output[0])
    if not (source and result and source[0] == _COLOURS and "pads" in options):
        return None
    plain = (options["strides"][1], options["group"], options["dilations"]) == (_STRIDE, 1, [1, 1])
    fits = source[2] % _PIXELS == 0 and source[2] == _STRIDE * result[2]
    stem = _Stem(before, conv, after, parameters, options, source, result)
    return stem if plain and fits else None


def _widen(graph: GraphProto, stem: _Stem) -> None:
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    top, left, bottom, _ = stem.options["pads"]
    blocks_left = -(-left // _PIXELS)
    kernel = _wide_kernel(constants[stem.parameters[0].input[0]], _PIXELS * blocks_left - left)
    # The exporter shares equal constants between layers, so these are copies.
    for node in (stem.conv, *stem.parameters):
        for place, name in enumerate(node.input):
            if (value := constants.get(name)) is not None and value.ndim:
                node.input[place] = f"{name}.wide"
                value = kernel if value.ndim > 1 else np.tile(value, _OUTPUTS)
                graph.initializer.append(numpy_helper.from_array(value, node.input[place]))
    options = stem.options | {
        "kernel_shape": kernel.shape[2:],
        "strides": [stem.options["strides"][0], 1],
        "pads": [top, blocks_left, bottom, kernel.shape[3] - 1 - blocks_left],
    }
    del stem.conv.attribute[:]
    stem.conv.attribute.extend(helper.make_attribute(*each) for each in options.items())


def _wide_kernel(kernel: NDArray[np.int8], offset: int) -> NDArray[np.int8]:
    """(out, 3, height, width) to (2 out, 12, height, blocks). Zeros fill the rest of a block."""
    out, _, height, width = kernel.shape
    blocks = -(-(offset + _STRIDE + width) // _PIXELS)
    wide = np.zeros((_OUTPUTS, out, _COLOURS, height, blocks * _PIXELS), kernel.dtype)
    for pixel in range(_OUTPUTS):
        wide[pixel, ..., offset + _STRIDE * pixel :][..., :width] = kernel
    by_block = wide.reshape(-1, _COLOURS, height, blocks, _PIXELS).transpose(0, 4, 1, 2, 3)
    return by_block.reshape(_OUTPUTS * out, -1, height, blocks)


def _regrouped(
    graph: GraphProto, source: str, result: str, shape: list[int]
) -> Iterator[NodeProto]:
    """The same bytes as another (height, width, channels). The runtime cancels the transposes."""
    old, size, new = (f"{result}.{part}" for part in ("old", "size", "new"))
    graph.initializer.append(numpy_helper.from_array(np.array([0, *shape], np.int64), size))
    yield helper.make_node("Transpose", [source], [old], perm=[0, 2, 3, 1])
    yield helper.make_node("Reshape", [old, size], [new])
    yield helper.make_node("Transpose", [new], [result], perm=[0, 3, 1, 2])
