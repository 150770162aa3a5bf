"""Inputs and features kept on disk, so that memory does not grow with the corpus."""

import io
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from signgloss.errors import TrainingError
from signgloss.files import write_atomically

_MOST_VIDEOS_HELD = 2000


class _Cache:
    """One file a video. What a killed run had written is used again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def has(self, video: str) -> bool:
        try:
            with safe_open(self._folder / video, "pt"):
                return True
        except FileNotFoundError, SafetensorError:
            return False

    def size(self, video: str) -> int:
        return (self._folder / video).stat().st_size

    def require_space(self, needed: float) -> None:
        free = shutil.disk_usage(self._folder).free
        if needed > free:
            raise TrainingError(
                f"the cache needs about {needed / 1e9:.2f} GB and {self._folder} has "
                f"{free / 1e9:.2f} GB free; put --out or --cache on a larger disk"
            )

    def _write(self, video: str, **tensors: Tensor) -> None:
        write_atomically(self._folder / video, save(tensors), durable=False)


class InputCache(_Cache, ABC):
    """What a front end reads of each video, so that it is decoded only once."""

    @abstractmethod
    def write(self, video: str, inputs: Iterable[NDArray[Any]]) -> None: ...

    @abstractmethod
    def length(self, video: str) -> int: ...

    @abstractmethod
    def read(self, video: str, frames: Iterable[int]) -> Tensor: ...


class PictureCache(InputCache):
    """(side, side, channels) pictures, held as JPEG at a fraction of their raw size."""

    def write(self, video: str, inputs: Iterable[NDArray[Any]]) -> None:
        jpegs, offsets = io.BytesIO(), [0]
        for picture in inputs:
            Image.fromarray(picture.squeeze()).save(jpegs, "JPEG", quality=95, subsampling=0)
            offsets.append(jpegs.tell())
        content = torch.frombuffer(jpegs.getbuffer(), dtype=torch.uint8)
        self._write(video, jpegs=content, offsets=torch.tensor(offsets))

    def length(self, video: str) -> int:
        with safe_open(self._folder / video, "pt") as file:
            return len(file.get_tensor("offsets")) - 1

    def read(self, video: str, frames: Iterable[int]) -> Tensor:
        """uint8 (frames, side, side, channels)"""
        with safe_open(self._folder / video, "pt") as file:
            offsets, jpegs = file.get_tensor("offsets").tolist(), file.get_slice("jpegs")
            files = [io.BytesIO(jpegs[offsets[at] : offsets[at + 1]].numpy()) for at in frames]
        pictures = [np.atleast_3d(np.asarray(Image.open(file))) for file in files]
        return torch.from_numpy(np.stack(pictures))


class FeatureCache(_Cache):
    """What a frozen frame encoder makes of each video, in one or more views."""

    def write(self, video: str, views: Sequence[Tensor]) -> None:
        self._write(video, views=torch.stack(list(views)).half().cpu())

    def read(self, video: str, frames: Iterable[int], view: int = 0) -> Tensor:
        """(frames, D)"""
        with safe_open(self._folder / video, "pt") as file:
            features: Tensor = file.get_slice("views")[view]
        return features[list(frames)].float()


class LandmarkCache(InputCache):
    """Rows of floats. They are small, so those that were read stay in memory, up to a limit."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._held: dict[str, NDArray[np.float32]] = {}

    def write(self, video: str, inputs: Iterable[NDArray[Any]]) -> None:
        self._write(video, rows=torch.from_numpy(np.stack([*inputs])))

    def length(self, video: str) -> int:
        return len(self._rows(video))

    def read(self, video: str, frames: Iterable[int]) -> Tensor:
        return torch.from_numpy(self._rows(video)[[*frames]])

    def _rows(self, video: str) -> NDArray[np.float32]:
        if (rows := self._held.get(video)) is None:
            rows = load((self._folder / video).read_bytes())["rows"].numpy()
            if len(self._held) < _MOST_VIDEOS_HELD:
                self._held[video] = rows
        return rows
