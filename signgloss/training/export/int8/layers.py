"""An ONNX graph as layers that can be looked up and replaced."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import GraphProto, NodeProto, helper, numpy_helper

from signgloss.model.engine.runtime import import_runtime

CHANNELS_FIRST, CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


class Convolution(NamedTuple):
    """A 2D one that is neither grouped nor dilated."""

    node: NodeProto
    kernel: NDArray[np.float32]
    bias: NDArray[np.float32]
    strides: list[int]
    pads: list[int]
    source: list[int]
    result: list[int]
    """Both are (channels, height, width)."""


class Layers:
    """`makers` and `users` describe the graph as it was opened."""

    def __init__(self, graph: GraphProto) -> None:
        self.nodes = list(graph.node)
        self.constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self.shapes = {
            each.name: [dim.dim_value for dim in each.type.tensor_type.shape.dim[1:]]
            for each in (*graph.input, *graph.value_info)
        }
        self.makers = {name: node for node in self.nodes for name in node.output}
        self.users = defaultdict[str, list[NodeProto]](list)
        for node in self.nodes:
            for name in node.input:
                self.users[name].append(node)
        self._numbers = count()

    def convolutions(self) -> Iterator[Convolution]:
        for node in [each for each in self.nodes if each.op_type == "Conv"]:
            options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            source, result = (self.shapes.get(names[0], [0]) for names in (node.input, node.output))
            usual = {"group": 1, "dilations": [1, 1], "auto_pad": b"NOTSET"}
            plain = all(options.get(name, value) == value for name, value in usual.items())
            known = len(source) == 3 and all(source + result)
            if plain and known and all(name in self.constants for name in node.input[1:]):
                kernel, *bias = (self.constants[name] for name in node.input[1:])
                bias = bias or [np.zeros(len(kernel), np.float32)]
                strides, pads = options.get("strides", [1, 1]), options.get("pads", [0] * 4)
                yield Convolution(node, kernel, bias[0], strides, pads, source, result)

    def add(self, kind: str, *inputs: str | ArrayLike, **options: Any) -> str:
        """A new layer's output. An input that is not a name is a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [output := self._name(kind)], **options))
        return output

    def constant(self, value: ArrayLike) -> str:
        self.constants[name := self._name("constant")] = np.asarray(value)
        return name

    def reshaped(self, source: str, shape: Sequence[int]) -> str:
        """Each frame's part."""
        return self.add("Reshape", source, np.array([0, *shape], np.int64))

    def replace(self, old: NodeProto) -> None:
        """The layer that was added last takes the place of `old`."""
        self.nodes[-1].output[0] = old.output[0]
        self.nodes.remove(old)

    def _name(self, kind: str) -> str:
        names = (f"{kind}.{number}" for number in self._numbers)
        return next(name for name in names if name not in self.users)


@contextmanager
def edited(path: Path) -> Iterator[Layers]:
    """The file is then written with the layers and constants that are still needed, in order."""
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    yield (layers := Layers(graph := model.graph))
    constants = [numpy_helper.from_array(value, name) for name, value in layers.constants.items()]
    graph.CopyFrom(helper.make_graph(layers.nodes, "encoder", graph.input, graph.output, constants))
    import_runtime()
    from onnxruntime.transformers.onnx_model import OnnxModel

    OnnxModel(model).prune_graph()
    OnnxModel(model).topological_sort(is_deterministic=True)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
