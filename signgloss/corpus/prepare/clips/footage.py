"""Bringing clips of any size, orientation and rate to one form, and joining them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path
from statistics import median_low

import av
import numpy as np

from signgloss.corpus.footage import Look
from signgloss.errors import EmptyVideoError, VideoLimitError
from signgloss.model.search.timing import STRIDE
from signgloss.options import Excerpt
from signgloss.video import InputSpec, Pixels, read_pictures

_SIDE = 256
# Training time grows with the rate, and ten frames a second show a sign of ordinary length.
_USUAL_FPS = 10
_FRAMES_A_SIGN = 2 * STRIDE
_MOST_SECONDS = 30


@dataclass(frozen=True)
class Form:
    fps: float
    width: int
    height: int

    @classmethod
    def suiting(cls, looks: Sequence[Look], fps: float | None) -> Form:
        native = round(median_low(look.fps for look in looks))
        enough = round(_FRAMES_A_SIGN / median_low(min(1, look.seconds) for look in looks))
        # The squarest shape among the clips, so that neither upright nor wide ones lose much.
        aspects = [look.width / look.height for look in looks]
        aspect = min(max(1, min(aspects)), max(aspects))
        side = min(_SIDE, median_low(min(look.width, look.height) for look in looks))
        return cls(
            fps or max(1, min(native, max(_USUAL_FPS, enough))),
            _even(side * max(1, aspect)),
            _even(side / min(1, aspect)),
        )

    def read(self, clip: Path) -> Iterator[Pixels]:
        side, aspect = min(self.width, self.height), self.width / self.height
        spec = InputSpec(fps=self.fps, aspect=aspect, resize=side, size=side, grey=False)
        return read_pictures(clip, spec, Excerpt())

    def write(self, path: Path, pictures: Iterable[Pixels], crf: int) -> int:
        """Stretch the reader's squares back to their true shape. Gives the number of frames."""
        # x264's bytes otherwise depend on the cores, and at some sizes differ from run to run.
        repeatable = {"threads": "1", "x264-params": "cpu-independent=1"}
        options = {"preset": "veryfast", "crf": str(crf), **repeatable}
        rate, frames = Fraction(self.fps).limit_denominator(1001), 0
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", rate, options)
            stream.codec_context.width, stream.codec_context.height = self.width, self.height
            for picture in pictures:
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
                frame = frame.reformat(self.width, self.height, "yuv420p", threads=1)
                container.mux(stream.encode(frame))
                frames += 1
            container.mux(stream.encode())
        return frames


def shrink(clip: Path, target: Path, form: Form) -> int:
    """A small copy to splice from: a clip is used many times, and phone video decodes slowly."""
    most = round(_MOST_SECONDS * form.fps)
    frames = form.write(target, islice(form.read(clip), most + 1), crf=8)
    if frames > most:
        raise VideoLimitError(f"it lasts over {_MOST_SECONDS} seconds, too long for one sign")
    # With the frame that joins it to the next, a sign must fill one step of the model.
    if frames < STRIDE - 1:
        raise EmptyVideoError(f"it is too short: under {STRIDE - 1} frames at {form.fps:g} fps")
    return frames


def splice(clips: Sequence[Path], target: Path, form: Form) -> int:
    return form.write(target, _joined(form.read(clip) for clip in clips), crf=18)


def _joined(signs: Iterable[Iterator[Pixels]]) -> Iterator[Pixels]:
    """One blended frame softens each cut."""
    last = None
    for sign in signs:
        for index, picture in enumerate(sign):
            if last is not None and not index:
                yield ((last.astype(np.uint16) + picture) // 2).astype(np.uint8)
            yield (last := picture)


def _even(size: float) -> int:
    return max(2, 2 * round(size / 2))
