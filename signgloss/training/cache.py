"""Frames and features kept on disk, so that memory does not grow with the corpus."""

import errno
import shutil
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torchvision.io import decode_jpeg, encode_jpeg

_SPARE_BYTES = 200 * 2**20


def _save(tensors: dict[str, Tensor], path: Path) -> None:
    if shutil.disk_usage(path.parent).free < _SPARE_BYTES:
        raise OSError(errno.ENOSPC, "the disk is too full for the training cache", str(path.parent))
    save_file(tensors, path)


class FrameCache:
    """Each video decoded and scaled once, then held as JPEG at about a tenth of its raw size."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True)

    def write(self, key: str, pictures: Iterable[Tensor]) -> int:
        """Store (side, side, channels) pictures and return how many there were."""
        jpegs = [encode_jpeg(picture.permute(2, 0, 1), quality=95) for picture in pictures]
        offsets = torch.tensor([0, *accumulate(map(len, jpegs))])
        _save({"jpegs": torch.cat(jpegs), "offsets": offsets}, self._folder / key)
        return len(jpegs)

    def read(self, key: str, frames: Iterable[int]) -> Tensor:
        """uint8 (frames, side, side, channels)"""
        with safe_open(self._folder / key, "pt") as file:
            offsets, jpegs = file.get_tensor("offsets").tolist(), file.get_slice("jpegs")
            images = [decode_jpeg(jpegs[offsets[at] : offsets[at + 1]]) for at in frames]
        return torch.stack(images).permute(0, 2, 3, 1)


class FeatureCache:
    """What a frozen frame encoder makes of each video, in one or more views."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def write(self, key: str, views: list[Tensor]) -> None:
        _save({"views": torch.stack(views).half().cpu()}, self._folder / key)

    def read(self, key: str, frames: Iterable[int]) -> Tensor:
        """(frames, D) of one view, chosen at random."""
        views = load_file(self._folder / key)["views"]
        return views[int(torch.randint(len(views), ())), list(frames)].float()
