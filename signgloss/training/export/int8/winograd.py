"""3x3 convolutions with a third fewer multiplications, by Winograd's F(2, 3) down the rows.

With input rows d0 to d3 and kernel rows g0 to g2, two rows of output need only four products:

    m0 = (d0 - d2) g0                   m1 = (d1 + d2) (g0 + g1 + g2) / 2
    m2 = (d1 - d2) (g0 - g1 + g2) / 2   m3 = (d1 - d3) g2

They are m0 + m1 - m2 and m1 + m2 - m3. The sums are depthwise convolutions, so all stays in int8.
"""

import numpy as np
from numpy.typing import NDArray

from signgloss.training.export.int8.layers import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    Convolution,
    Layers,
)

# The multiplications that a channel's sums take as long as: about 100 on Zen 3, and more with VNNI.
_SUMS = 120


def shorten_convolutions(layers: Layers) -> None:
    for conv in layers.convolutions():
        outputs, inputs, *size = conv.kernel.shape
        usual = (size, conv.strides, conv.pads) == ([3, 3], [1, 1], [1, 1, 1, 1])
        rows = conv.source[1]
        saved = inputs * outputs * (9 - 6 * (rows + rows % 2) / rows)
        if usual and saved > _SUMS * (inputs + outputs):
            _shorten(layers, conv)


def _shorten(layers: Layers, conv: Convolution) -> None:
    inputs, (outputs, height, width), odd = conv.source[0], conv.result, conv.result[1] % 2
    g0, g1, g2 = np.split(conv.kernel, 3, axis=2)

    def product(first: int, sign: int, second: int, kernel: NDArray[np.floating]) -> str:
        pair = np.tile(np.array([[1], [sign]], np.float32), (inputs, 1, 1, 1))
        pads = [1 - first, 0, odd + second - 2, 0]
        how = {"group": inputs, "strides": [2, 1], "dilations": [second - first, 1], "pads": pads}
        sums = layers.add("Conv", conv.node.input[0], pair, **how)
        return layers.add("Conv", sums, kernel, pads=[0, 1, 0, 1])

    products = [
        product(0, -1, 2, g0),
        product(1, +1, 2, (g0 + g1 + g2) / 2),
        product(1, -1, 2, (g0 - g1 + g2) / 2),
        product(1, -1, 3, g2),
    ]
    # Side by side, the products give both rows in one sweep, and in the order that memory has them.
    signs = np.tile(np.array([1, 1, -1], np.float32), (outputs, 1, 1, 1))
    joined = layers.add("Concat", *products, axis=3)
    pairs = layers.add("Conv", joined, signs, conv.bias, group=outputs, dilations=[1, width])
    last, users = conv.node, layers.users[conv.node.output[0]]
    if [node.op_type for node in users] == ["Relu"]:  # It costs nothing next to a convolution.
        last, pairs = users[0], layers.add("Relu", pairs)
    rows = layers.reshaped(layers.add("Transpose", pairs, perm=CHANNELS_LAST), [-1, width, outputs])
    if odd:
        rows = layers.add("Slice", rows, *np.array([[0], [height], [1]], np.int64))
    layers.add("Transpose", rows, perm=CHANNELS_FIRST)
    layers.replace(last)
