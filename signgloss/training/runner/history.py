"""A run's history for people: JSON lines, TensorBoard events and a picture."""

import io
import math
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from torch.utils.tensorboard import SummaryWriter

from signgloss.files import write_atomically
from signgloss.training.runner.run import Epoch

_REDRAW_SECONDS = 60


class History:
    """All of it is derived from the checkpoint, so a kill loses and doubles nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer: SummaryWriter | None = None
        self._written = 0
        self._undrawn: Sequence[Epoch] = ()
        self._drawn_at = time.monotonic()

    def update(self, epochs: Sequence[Epoch]) -> None:
        lines = "".join(f"{epoch.model_dump_json(exclude_none=True)}\n" for epoch in epochs)
        write_atomically(self._folder / "log.jsonl", lines.encode(), durable=False)
        if self._writer is None:
            for stale in self._folder.glob("tensorboard/events.*"):
                stale.unlink()
            self._writer = SummaryWriter(str(self._folder / "tensorboard"))
        for step, epoch in enumerate(epochs[self._written :], self._written + 1):
            for name, value in _scalars(epoch).items():
                self._writer.add_scalar(name, value, step)
        self._writer.flush()
        self._written, self._undrawn = len(epochs), epochs
        if time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._draw()

    def rewind(self) -> None:
        """The next update writes every epoch anew."""
        if self._writer:
            self._writer.close()
        self._writer, self._written = None, 0

    def close(self) -> None:
        self.rewind()
        self._draw()

    def _draw(self) -> None:
        if self._undrawn:
            write_atomically(self._folder / "curves.png", _curves(self._undrawn), durable=False)
        self._undrawn, self._drawn_at = (), time.monotonic()


def _scalars(epoch: Epoch) -> dict[str, float]:
    return ({"dev_wer": epoch.dev["wer"]} if epoch.dev else {}) | epoch.losses


def _curves(epochs: Sequence[Epoch]) -> bytes:
    names = list(dict.fromkeys(name for epoch in epochs for name in _scalars(epoch)))
    rows = math.ceil(len(names) / 3)
    figure = Figure((12, 2.6 * rows + 0.5), layout="constrained")
    panels = {name: figure.add_subplot(rows, 3, at, title=name) for at, name in enumerate(names, 1)}
    legend = {}
    stages = groupby(enumerate(epochs, 1), key=lambda entry: entry[1].stage)
    for colour, (stage, entries) in enumerate(stages):
        points = {step: _scalars(epoch) for step, epoch in entries}
        for name in next(iter(points.values())):
            values = [scalars[name] for scalars in points.values()]
            (legend[stage],) = panels[name].plot(list(points), values, ".-", color=f"C{colour}")
            panels[name].set(xlim=(0, len(epochs) + 1))
    figure.supxlabel("epoch of the run")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=7)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
