"""A first convolution that reads the pictures' own bytes.

Normalising them and rounding again would lose more than all the other layers do together, so the
normalisation is folded into the kernel. And ONNX Runtime's direct int8 kernel needs a multiple of
four channels, so each square of pixels that the layer strides over becomes one pixel's channels.
"""

import numpy as np
from numpy.typing import NDArray

from signgloss.training.export.int8.layers import CHANNELS_FIRST, CHANNELS_LAST, Layers
from signgloss.training.export.int8.rounding import rounded

_MID_GREY = 128
_COLOURS = 3


def read_bytes(layers: Layers) -> dict[str, int]:
    """Nothing changes unless the network begins as most do.

    Returns the new values that are whole numbers already, each with the byte that stands for 0.
    """
    # `mean` and `scale` are SpatialEncoder's buffers, and a transposition follows them.
    [normalised] = layers.users["scale"]
    turned = {node.output[0] for node in layers.users[normalised.output[0]]}
    conv = next((each for each in layers.convolutions() if each.node.input[0] in turned), None)
    if not conv or conv.strides[0] != conv.strides[1]:
        return {}
    mean, scale = (layers.constants[name][0] for name in ("mean", "scale"))
    grey, stride = layers.shapes["pictures"][-1] == 1, conv.strides[0]
    (top, left, *_), (_, height, width) = conv.pads, conv.source
    sides = zip(conv.result[1:], conv.kernel.shape[2:], strict=True)
    rows, columns = (outputs + (side - 1) // stride for outputs, side in sides)

    pads = [0, top, left, 0, 0, stride * rows - top - height, stride * columns - left - width, 0]
    padded = layers.add("Pad", "pictures", np.array(pads, np.int64))
    # Two bytes at a time move six times as fast as two pixels do.
    split = layers.reshaped(padded, [rows, stride, -1, stride])
    squares = layers.add("Transpose", split, perm=[0, 1, 3, 2, 4])
    squares = layers.reshaped(squares, [rows, columns, -1])
    if grey:
        squares = layers.add("Concat", *[squares] * _COLOURS, axis=3)
    pixels = layers.add("DequantizeLinear", squares, np.float32(1), np.uint8(0))

    # The network was padded with zeros after its normalisation, which is the mean colour before.
    border = np.tile(mean.round()[None, :, None, None], (stride * rows, stride * columns))
    border[..., top : top + height, left : left + width] = 0
    shift = layers.constant(_in_squares(border - _MID_GREY, stride, grey).transpose(CHANNELS_LAST))
    centred = layers.add("Add", pixels, shift)
    source = layers.add("Transpose", centred, perm=CHANNELS_FIRST)

    kernel = conv.kernel * scale[:, None, None]
    bias = conv.bias + kernel.sum(axis=(2, 3)) @ (_MID_GREY - mean)
    layers.add("Conv", source, _in_squares(rounded(kernel, colours=True), stride, grey), bias)
    layers.replace(conv.node)
    return {pixels: 0} | dict.fromkeys([shift, centred, source], _MID_GREY)


def _in_squares(planes: NDArray[np.float32], side: int, grey: bool) -> NDArray[np.float32]:
    """(any, colours, height, width), with its values moved as the graph moves a picture's."""
    filled = np.pad(planes, [(0, 0), (0, 0), *((0, -size % side) for size in planes.shape[2:])])
    count, _, height, width = filled.shape
    squares = []
    for picture in np.split(filled.transpose(CHANNELS_LAST), _COLOURS if grey else 1, axis=3):
        split = picture.reshape(count, height // side, side, -1, side).swapaxes(2, 3)
        squares.append(split.reshape(count, height // side, width // side, -1))
    return np.concatenate(squares, axis=3).transpose(CHANNELS_FIRST)
