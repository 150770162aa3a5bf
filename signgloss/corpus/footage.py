"""What a corpus's video is like, from its first frames."""

from itertools import islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np

from signgloss.options import Excerpt
from signgloss.video import decode
from signgloss.video.geometry import Orientation


class Look(NamedTuple):
    fps: float
    width: int
    height: int
    grey: bool


def look_at(video: Path, excerpt: Excerpt) -> Look:
    times: list[float] = []
    for last in islice(decode(video, excerpt), 32):
        if not times:
            size = Orientation.of(last.picture).display_size(last)
        times.append(last.time)
    # The first gap may be a seek. The mean of the usual ones undoes WebM's millisecond rounding.
    gaps = [b - a for a, b in pairwise(times[1:]) if b > a] or [last.duration]
    usual = [gap for gap in gaps if abs(gap / median_low(gaps) - 1) < 0.2]
    width, height = excerpt.crop[2:] if excerpt.crop else size
    thumbnail = last.picture.to_ndarray(width=64, height=64, format="rgb24")
    grey = int(np.ptp(thumbnail, axis=2).max()) <= 6
    fps = float(f"{len(usual) / sum(usual):.3g}")
    return Look(fps, width, height, grey)
