"""TensorFlow Lite to ONNX, for the operators that the landmark networks use."""

from typing import Any

import numpy as np
import tflite  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

_OPSET = 20
_CHANNELS_FIRST = (0, 3, 1, 2)
_TYPES = {tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.FLOAT32: "<f4"}
_TYPES[tflite.TensorType.INT32] = "<i4"


def to_onnx(content: bytes, outputs: int) -> ModelProto:
    """The same network, taking its picture channels first.

    Its one output is the first `outputs` of the original, joined along their last axis.
    """
    return _Translation(content).model(outputs)


class _Translation:
    """Tensors go by their TFLite index. Each is translated when first needed."""

    def __init__(self, content: bytes) -> None:
        self._model = tflite.Model.GetRootAs(content)
        self._graph = self._model.Subgraphs(0)
        operators = map(self._graph.Operators, range(self._graph.OperatorsLength()))
        self._operators = {operator.Outputs(0): operator for operator in operators}
        self._names = {self._graph.Inputs(0): "picture"}
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self, outputs: int) -> ModelProto:
        wanted = [self._graph.Outputs(place) for place in range(outputs)]
        needed = set(wanted)
        for tensor, operator in reversed(self._operators.items()):
            if tensor in needed and self._kind(operator) != "DEQUANTIZE":
                needed.update(operator.InputsAsNumpy().tolist())
        for tensor, operator in self._operators.items():
            if tensor in needed and self._kind(operator) != "DEQUANTIZE":
                self._names[tensor] = self._translate(operator)

        joined = self._add("Concat", *(self._names[tensor] for tensor in wanted), axis=-1)
        shapes = [self._shape(tensor) for tensor in wanted]
        shape = [*shapes[0][:-1], sum(each[-1] for each in shapes)]
        source = helper.make_tensor_value_info(
            "picture", TensorProto.FLOAT, _channels_first(self._shape(self._graph.Inputs(0)))
        )
        result = helper.make_tensor_value_info(joined, TensorProto.FLOAT, _channels_first(shape))
        graph = helper.make_graph(self._nodes, "landmarks", [source], [result], self._constants)
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", _OPSET)])

    def _translate(self, operator: Any) -> str:
        first, *others = operator.InputsAsNumpy().tolist()
        source, shape = self._names[first], self._shape(operator.Outputs(0))
        match self._kind(operator):
            case "CONV_2D":
                options = _options(operator, tflite.Conv2DOptions)
                weights = self._value(others[0]).transpose(_CHANNELS_FIRST)
                return self._convolve(source, weights, self._value(others[1]), options, groups=1)
            case "DEPTHWISE_CONV_2D":
                options = _options(operator, tflite.DepthwiseConv2DOptions)
                weights = self._value(others[0]).transpose(3, 0, 1, 2)
                return self._convolve(source, weights, self._value(others[1]), options, shape[3])
            case "FULLY_CONNECTED":
                result = self._add("Gemm", source, *map(self._value, others), transB=1)
                return self._activate(result, _options(operator, tflite.FullyConnectedOptions))
            case "MAX_POOL_2D":
                options = _options(operator, tflite.Pool2DOptions)
                kernel = options.FilterHeight(), options.FilterWidth()
                result = self._add("MaxPool", source, kernel_shape=kernel, **_window(options))
                return self._activate(result, options)
            case "ADD":
                result = self._add("Add", source, self._names[others[0]])
                return self._activate(result, _options(operator, tflite.AddOptions))
            case "RELU":
                return self._add("Relu", source)
            case "PRELU":
                return self._prelu(source, self._value(others[0]))
            case "LOGISTIC":
                return self._add("Sigmoid", source)
            case "MEAN":
                return self._add("Flatten", self._add("GlobalAveragePool", source))
            case "PAD":
                pads = self._value(others[0])[list(_CHANNELS_FIRST)]
                return self._add("Pad", source, pads.T.ravel().astype(np.int64))
            case "STRIDED_SLICE":
                limits = (self._value(i)[list(_CHANNELS_FIRST)].astype(np.int64) for i in others)
                starts, ends, steps = limits
                return self._add("Slice", source, starts, ends, np.arange(4, dtype=np.int64), steps)
            case "RESIZE_BILINEAR":
                centred = _options(operator, tflite.ResizeBilinearOptions).HalfPixelCenters()
                mode = "half_pixel" if centred else "asymmetric"
                scales = np.divide(shape, self._shape(first), dtype=np.float32)
                inputs = source, "", scales[list(_CHANNELS_FIRST)]
                return self._add(
                    "Resize", *inputs, mode="linear", coordinate_transformation_mode=mode
                )
            case "RESHAPE":
                channels_last = self._add("Transpose", source, perm=(0, 2, 3, 1))
                return self._add("Reshape", channels_last, np.array(shape, np.int64))
            case "CONCATENATION":
                axis = _options(operator, tflite.ConcatenationOptions).Axis()
                return self._add("Concat", source, *(self._names[i] for i in others), axis=axis)
            case kind:
                raise NotImplementedError(f"no translation of {kind}")

    def _prelu(self, source: str, slope: NDArray[Any]) -> str:
        """As two convolutions. ONNX Runtime's own PRelu doubles the palm detector's time."""
        slope, groups = slope.astype(np.float32).reshape(-1, 1, 1, 1), slope.size
        positive = self._add("Conv", self._add("Relu", source), 1 - slope, group=groups)
        return self._add("Add", positive, self._add("Conv", source, slope, group=groups))

    def _convolve(
        self, source: str, weights: NDArray[Any], bias: NDArray[Any], options: Any, groups: int
    ) -> str:
        result = self._add("Conv", source, weights, bias, group=groups, **_window(options))
        return self._activate(result, options)

    def _activate(self, source: str, options: Any) -> str:
        match options.FusedActivationFunction():
            case tflite.ActivationFunctionType.NONE:
                return source
            case tflite.ActivationFunctionType.RELU:
                return self._add("Relu", source)
            case tflite.ActivationFunctionType.RELU6:
                return self._add("Clip", source, np.array(0, np.float32), np.array(6, np.float32))
            case kind:
                raise NotImplementedError(f"no translation of activation {kind}")

    def _add(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        # Weights are stored as published, at half the size, and widened once on loading.
        return self._add("Cast", name, to=TensorProto.FLOAT) if value.dtype == np.float16 else name

    def _value(self, index: int) -> NDArray[Any]:
        if dequantize := self._operators.get(index):
            index = dequantize.Inputs(0)
        tensor = self._graph.Tensors(index)
        content = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        return np.frombuffer(content, _TYPES[tensor.Type()]).reshape(self._shape(index))

    def _shape(self, index: int) -> list[int]:
        return list(map(int, self._graph.Tensors(index).ShapeAsNumpy()))

    def _kind(self, operator: Any) -> str:
        code = self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
        return str(tflite.opcode2name(code))


def _channels_first(shape: list[int]) -> list[int]:
    return [shape[axis] for axis in _CHANNELS_FIRST] if len(shape) == 4 else shape


def _options(operator: Any, kind: Any) -> Any:
    options, table = kind(), operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    return options


def _window(options: Any) -> dict[str, Any]:
    padding = "SAME_UPPER" if options.Padding() == tflite.Padding.SAME else "NOTSET"
    return {"strides": (options.StrideH(), options.StrideW()), "auto_pad": padding}
