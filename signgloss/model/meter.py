"""What one recognition cost, and a place to watch it from."""

import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from signgloss.video import Frame

Watch = Callable[[Frame, NDArray[np.float32] | None], None]
"""Given each frame at the model's rate, with its landmarks if the model reads them."""


class Meter:
    def __init__(self, watch: Watch | None = None) -> None:
        self.watch = watch or (lambda *_: None)
        self.frames = 0
        """Read so far, at the model's rate."""
        self.encoded = 0
        self.seconds: dict[str, float] = defaultdict(float)
        """By stage, on the caller's clock. Encoding overlaps the rest, so only waiting counts."""
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the time since the last lap to `stage`."""
        now = time.perf_counter()
        self.seconds[stage] += now - self._last
        self._last = now
