"""A front end as training sees it. The stages and CMA are the same for all of them."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray
from torch import Tensor

from signgloss.corpus.manifest import Sentence
from signgloss.training.data.cache import InputCache
from signgloss.training.data.landmarks import Landmarks
from signgloss.training.data.pictures import Pictures
from signgloss.training.recipe import Augmentation
from signgloss.video import Input, InputSpec


class FrontEnd(Protocol):
    """An input is what a front end reads of one frame: a picture, or landmarks."""

    frames_stand_alone: bool
    """Whether an input's features are the same whatever came before it."""

    @property
    def spec(self) -> Input: ...

    def open_cache(self, folder: Path) -> InputCache: ...

    def read(self, sentence: Sentence) -> Iterator[NDArray[Any]]:
        """Its inputs at the model's rate, by the code that serving uses."""

    def plain(self, inputs: Tensor) -> Tensor:
        """A video's inputs as serving would give them to the frame encoder."""

    def augment(self, videos: Sequence[Tensor], how: Augmentation) -> Tensor:
        """The same for several videos end to end, after one random change to each."""

    def signing(self, cache: InputCache, video: str) -> range:
        """The frames of a clip that hold its one sign. None do if it cannot be seen."""

    def transition(self, last: Tensor, first: Tensor, repeat: bool, rng: random.Random) -> Tensor:
        """Inputs to put between two videos. With `repeat`, they part a sign from itself."""

    def empty_scene(self, footage: Tensor, rng: random.Random) -> Tensor:
        """A few inputs without signing, from some that one signer's videos have."""

    def unknown_sign(self, signs: Sequence[Tensor], rng: random.Random) -> Tensor | None:
        """A sign unlike these, made of their parts, if this front end can make one."""

    def made_up(self) -> NDArray[Any]:
        """A few frames for the frame encoder that show no one, for the probe."""

    def files(self) -> dict[str, bytes]:
        """What a model folder needs for this front end, besides the frame encoder."""


def open_front_end(spec: Input) -> FrontEnd:
    return Pictures(spec) if isinstance(spec, InputSpec) else Landmarks(spec)
