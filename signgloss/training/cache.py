"""Frames and features kept on disk, so that memory does not grow with the corpus."""

import io
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from signgloss.model.atomic import write_atomically
from signgloss.model.errors import TrainingError
from signgloss.model.video import Pixels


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
                f"{free / 1e9:.2f} GB free; put --out on a larger disk"
            )

    def _write(self, video: str, **tensors: Tensor) -> None:
        write_atomically(self._folder / video, save(tensors), durable=False)


class FrameCache(_Cache):
    """Each video decoded and scaled once, then held as JPEG at a fraction of its raw size."""

    def write(self, video: str, pictures: Iterable[Pixels]) -> None:
        """Store (side, side, channels) pictures."""
        jpegs, offsets = io.BytesIO(), [0]
        for picture in pictures:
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
