"""What comes out of a video, and what a model wants to be given."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import not_
from typing import Literal

import av
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from signgloss.video.signer.framing import Framing

Pixels = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Frame:
    """A decoded picture, as stored, that is on show from `time` until the next one."""

    picture: av.VideoFrame
    time: float
    duration: float
    pixel_aspect: float = 1.0
    open_ended: bool = False
    """Whether its file would look whole if it had been cut after this frame."""
    packed: Packed | None = None

    @property
    def bytes(self) -> int:
        return sum(plane.buffer_size for plane in self.picture.planes)


@dataclass(frozen=True, slots=True)
class Packed:
    """A stream's frame as the JPEG or PNG that was sent, which is usually far cheaper to keep."""

    bytes: int
    decode: Callable[[], Frame]


class InputSpec(BaseModel):
    """The input of a model that looks at pictures: the video that it was trained on."""

    model_config = ConfigDict(frozen=True)

    fps: float = Field(gt=0)
    aspect: float = Field(gt=0, description="Width over height of the region looked at.")
    resize: int = Field(gt=0, description="The region is scaled to a square with this side.")
    size: int = Field(gt=0, description="The network sees a square of this side cut from that.")
    grey: bool
    framing: Framing | None = Field(
        None,
        exclude_if=lambda framing: framing is None,
        description="What each training video was brought to. Absent if they were taken whole.",
    )
    imported: bool = Field(
        False,
        exclude_if=not_,
        description="Scaled as other projects do: by Lanczos, unless it already is that square.",
    )

    @property
    def channels(self) -> int:
        return 1 if self.grey else 3

    def centre(self, pictures: Pixels) -> Pixels:
        """(..., resize, resize, channels) to (..., size, size, channels)."""
        margin = (self.resize - self.size) // 2
        return pictures[..., margin : margin + self.size, margin : margin + self.size, :]


class LandmarkSpec(BaseModel):
    """The input of a model that reads the hands' landmarks, wherever they are in the picture."""

    model_config = ConfigDict(frozen=True)

    front_end: Literal["hands"]
    fps: float = Field(gt=0)


Input = InputSpec | LandmarkSpec
