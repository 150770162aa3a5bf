"""A front end as training sees it. The stages and CMA are the same for all of them."""

import random
from collections.abc import Iterator
from typing import Any, Protocol

from numpy.typing import NDArray
from torch import Tensor

from signgloss.corpus.manifest import Sentence
from signgloss.training.data.cache import InputCache
from signgloss.video import InputSpec


class FrontEnd(Protocol):
    """An input is what the frame encoder is given for one frame, such as a picture."""

    spec: InputSpec
    cache: InputCache

    def read(self, sentence: Sentence) -> Iterator[NDArray[Any]]:
        """Its inputs at the model's rate, by the code that serving uses."""

    def plain(self, inputs: Tensor) -> Tensor:
        """Cached inputs as serving would give them to the frame encoder."""

    def augment(self, inputs: Tensor, *, each: bool = False) -> Tensor:
        """The same after one random change, or with `each` another for each frame."""

    def empty_scene(self, footage: Tensor, rng: random.Random) -> Tensor:
        """A few inputs without signing, from some that one signer's videos have."""
