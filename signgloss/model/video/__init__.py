"""The one video reader, for training and serving.

`decode` turns a file or a folder into timestamped frames; a `Sampler` turns those into the
pictures a model expects. `read_pictures` is the two together.
"""

from collections.abc import Iterator

from signgloss.model.options import Excerpt
from signgloss.model.video.decoding import Source, decode, first_picture_time
from signgloss.model.video.frame import Frame, InputSpec, Pixels
from signgloss.model.video.limits import Limits
from signgloss.model.video.sampling import Sampler

__all__ = [
    "Frame",
    "InputSpec",
    "Limits",
    "Pixels",
    "Sampler",
    "Source",
    "decode",
    "first_picture_time",
    "read_pictures",
]


def read_pictures(source: Source, spec: InputSpec, excerpt: Excerpt) -> Iterator[Pixels]:
    """Pictures of (resize, resize, channels) at the model's rate.

    A folder with no rate is taken to have the model's, as the runs of 0.2.0 took it. They must
    still resume and export; a new run refuses such a folder before it reads any picture.
    """
    excerpt = excerpt.model_copy(update={"fps": excerpt.fps or spec.fps})
    sampler = Sampler(spec, excerpt)
    for frame in decode(source, excerpt, spec.fps, needs=sampler.needs):
        yield from sampler.feed(frame)
    yield from sampler.finish()
