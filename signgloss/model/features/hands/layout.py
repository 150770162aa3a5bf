"""Where each landmark is in a frame's row of `WIDTH` float32 values.

x and y are in picture heights from the top left corner of the whole picture, as a player shows it.
Left and right are the signer's own, so the right hand is usually at the picture's left. Whatever
was not found is all zeros, and so is a hand that hangs at rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.float32]


class HandColumns(NamedTuple):
    score: int
    """From 0.5 to 1 when the hand was found."""
    points: slice
    """21 x (x, y, z) in MediaPipe's order. z grows away from the camera, from 0 at the wrist."""
    world: slice
    """21 x (x, y, z) in metres from the hand's centre, along the same axes."""


LEFT = HandColumns(0, slice(1, 64), slice(64, 127))
RIGHT = HandColumns(127, slice(128, 191), slice(191, 254))
HANDS = LEFT, RIGHT

BODY_FOUND = 254
"""1 or 0."""
BODY = slice(255, 300)
"""15 x (x, y, visibility). A point that is hidden or outside the picture is still estimated.

The body is read only when needed. While the hands are being followed, it can be half a second old.
"""
WIDTH = 300

# The body's points. Each pair is (left, right).
NOSE = 0
EYES, EARS, MOUTH = (1, 2), (3, 4), (5, 6)
SHOULDERS, ELBOWS, WRISTS, HIPS = (7, 8), (9, 10), (11, 12), (13, 14)
