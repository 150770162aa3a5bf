"""Drawing landmarks on a picture."""

from itertools import pairwise

import numpy as np

from signgloss.model.features.hands import layout
from signgloss.options import Box
from signgloss.video import Pixels

Colour = tuple[int, int, int]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
LEFT_COLOUR, RIGHT_COLOUR = (86, 180, 233), (230, 159, 0)
BODY_COLOUR, BOX_COLOUR = (0, 158, 115), (240, 228, 66)

_FINGERS = [(0, 1, 2, 3, 4), *(range(base, base + 4) for base in (5, 9, 13, 17))]
_HAND_BONES = [bone for line in (*_FINGERS, (0, 5, 9, 13, 17, 0)) for bone in pairwise(line)]
_ARMS = zip(layout.WRISTS, layout.ELBOWS, layout.SHOULDERS, layout.HIPS, strict=True)
_BODY_BONES = [
    *(bone for line in _ARMS for bone in pairwise(line)),
    *(layout.EYES, layout.MOUTH, layout.SHOULDERS, layout.HIPS, (layout.NOSE, layout.NOSE)),
]


def draw(picture: Pixels, row: layout.Row | None = None, box: Box | None = None) -> Pixels:
    """A copy of the whole picture, (height, width, 3) RGB as a player shows it, drawn on.

    The landmarks suit a picture of any size. The box is in this picture's pixels.
    """
    canvas = picture.copy()
    if box:
        left, top, right, bottom = box.x, box.y, box.x + box.width - 1, box.y + box.height - 1
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        _lines(canvas, corners[[(0, 1), (1, 2), (2, 3), (3, 0)]], BOX_COLOUR)
    if row is None:
        return canvas
    if row[layout.BODY_FOUND]:
        ends = row[layout.BODY].reshape(-1, 3)[_BODY_BONES]
        visible = ends[..., 2].min(axis=1) > 0.5
        _lines(canvas, ends[visible, :, :2] * len(canvas), BODY_COLOUR)
    for hand, colour in zip(layout.HANDS, (LEFT_COLOUR, RIGHT_COLOUR), strict=True):
        if row[hand.score]:
            _lines(canvas, row[hand.points].reshape(-1, 3)[_HAND_BONES, :2] * len(canvas), colour)
    return canvas


def _lines(canvas: Pixels, ends: layout.Row, colour: Colour) -> None:
    """`ends` is (lines, 2, 2), in pixels."""
    height, width = canvas.shape[:2]
    thickness = max(1, round(min(height, width) / 240))
    pen = np.indices((thickness, thickness)).reshape(2, -1).T - thickness // 2
    for start, end in ends:
        steps = min(int(abs(end - start).max()) + 2, 2 * (height + width))
        dots = np.floor(np.linspace(start, end, steps)).astype(int)
        x, y = (dots[:, None] + pen).reshape(-1, 2).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        canvas[y[inside], x[inside]] = colour
