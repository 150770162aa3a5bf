"""Brightening a picture that is darker than any that the model was trained on."""

from collections.abc import Iterable

import numpy as np

from signgloss.video.frame import Pixels

# More would make clutter of the noise in a black picture.
_MOST_GAIN = 4


def white_of(picture: Pixels) -> int:
    """The level that a twentieth of it reaches."""
    levels = picture[::4, ::4].ravel()
    return int(np.partition(levels, at := len(levels) * 19 // 20)[at])


def least_white(whites: Iterable[int]) -> int:
    """Well below the training pictures', so that those like them are left as they are."""
    return int(0.85 * np.quantile([*whites], 0.02))


def brightened(picture: Pixels, least: int) -> Pixels:
    if not least or (white := white_of(picture)) >= least:
        return picture
    gain = min(_MOST_GAIN, least / max(1, white))
    return (np.arange(256) * gain).round().clip(max=255).astype(np.uint8)[picture]
