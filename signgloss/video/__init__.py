"""The one video reader, for training and serving.

`decode` turns a file or a folder into timestamped frames, a `Sampler` brings those to a model's
rate, and a `Shaper` makes the pictures that it expects, of the region that a `Finder` chooses.
"""

from collections.abc import Iterator

from signgloss.options import Excerpt
from signgloss.video.decoding import Source, decode, first_picture_time
from signgloss.video.frame import Frame, Input, InputSpec, LandmarkSpec, Pixels
from signgloss.video.limits import Limits
from signgloss.video.sampling import Sampler
from signgloss.video.shaping import Shaper
from signgloss.video.signer.finder import Finder

__all__ = [
    "Finder",
    "Frame",
    "Input",
    "InputSpec",
    "LandmarkSpec",
    "Limits",
    "Pixels",
    "Sampler",
    "Shaper",
    "Source",
    "decode",
    "first_picture_time",
    "read_frames",
    "read_pictures",
]


def read_frames(source: Source, fps: float, excerpt: Excerpt) -> Iterator[Frame]:
    sampler = Sampler(fps, excerpt)
    return sampler.sample(decode(source, excerpt, fps, needs=sampler.needs))


def read_pictures(source: Source, spec: InputSpec, excerpt: Excerpt) -> Iterator[Pixels]:
    """Pictures of (resize, resize, channels) at the model's rate, framed as in its training."""
    frames = read_frames(source, spec.fps, excerpt)
    if spec.framing and not excerpt.crop:
        return (shot.picture() for shot in Finder(spec, spec.framing, None).follow(frames))
    return map(Shaper(spec, excerpt.crop).shape, frames)
