"""Getting Google's MediaPipe networks: downloaded once, or read from a folder."""

import hashlib
import os
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import httpx
from filelock import FileLock
from platformdirs import user_cache_path

from signgloss.errors import TrainingError
from signgloss.files import write_atomically
from signgloss.model.features.hands import networks
from signgloss.training.landmarks.conversion import to_onnx

HOST = "https://storage.googleapis.com/mediapipe-assets"
NOTICE = "landmarks-licence.txt"
_SETTING = "SIGNGLOSS_LANDMARKS"


class Source(NamedTuple):
    """A file as MediaPipe's third_party/external_files.bzl pins it."""

    name: str
    generation: int
    sha256: str
    outputs: int
    """How many of its outputs are used."""

    def url(self, host: str) -> str:
        return f"{host}/{self.name}?generation={self.generation}"

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


SOURCES = {
    networks.FACE: Source(
        "face_detection_short_range.tflite",
        1677044301978921,
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
        outputs=2,
    ),
    # Its mask and heat map, which are left out, are more than half of its work.
    networks.POSE: Source(
        "pose_landmark_full.tflite",
        1661875894245786,
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
        outputs=2,
    ),
    networks.PALM: Source(
        "palm_detection_full.tflite",
        1662745358034050,
        "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
        outputs=2,
    ),
    networks.RECROP: Source(
        "hand_recrop.tflite",
        1661875770633070,
        "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d",
        outputs=1,
    ),
    networks.HAND: Source(
        "hand_landmark_full.tflite",
        1661875760968579,
        "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
        outputs=4,
    ),
}


def cache_folder() -> Path:
    return user_cache_path("signgloss", appauthor=False) / "landmarks"


def landmark_files(host: str = HOST) -> dict[str, bytes]:
    """What a model folder needs for tracking, by file name: the graphs and their licence."""
    folder = os.environ.get(_SETTING)
    files = {NOTICE: _notice().encode()}
    for name, source in SOURCES.items():
        content = _read(source, Path(folder).expanduser(), host) if folder else _fetch(source, host)
        files[name] = to_onnx(content, source.outputs).SerializeToString()
    return files


def _read(source: Source, folder: Path, host: str) -> bytes:
    path = folder / source.name
    try:
        content = path.read_bytes()
    except OSError as error:
        cause = f"{_SETTING} is set, but {path} cannot be read: {error.strerror}"
        raise _unavailable(cause, host) from None
    if not source.matches(content):
        raise _unavailable(f"{path} is damaged or another version: its checksum is wrong", host)
    return content


def _fetch(source: Source, host: str) -> bytes:
    path = cache_folder() / source.name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if path.exists() and source.matches(content := path.read_bytes()):
                return content
            content = _download(source, host)
            write_atomically(path, content)
    except OSError as error:
        cause = f"{source.name} cannot be kept in {path.parent}: {error.strerror}"
        raise _unavailable(cause, host) from None
    return content


def _download(source: Source, host: str) -> bytes:
    try:
        response = httpx.get(source.url(host), follow_redirects=True, timeout=20)
    except httpx.HTTPError as error:
        raise _unavailable(f"{source.name} cannot be downloaded: {error}", host) from None
    if not response.is_success:
        cause = f"{source.name} cannot be downloaded: HTTP status {response.status_code}"
        raise _unavailable(cause, host)
    if not source.matches(response.content):
        raise _unavailable(f"{source.name} was downloaded, but its checksum is wrong", host)
    return response.content


def _unavailable(cause: str, host: str) -> TrainingError:
    downloads = (f"  curl -o {each.name} '{each.url(host)}'" for each in SOURCES.values())
    advice = (
        "Hands are found with MediaPipe's networks. Download these files on any machine, put "
        f"them in one folder, and set {_SETTING} to that folder:"
    )
    return TrainingError("\n".join([cause, advice, *downloads]))


def _notice() -> str:
    files = "".join(f"  {name}, from {source.name}\n" for name, source in SOURCES.items())
    # signgloss has the same licence, so its text is installed already.
    licence = distribution("signgloss").read_text("licenses/LICENSE")
    if not licence:
        raise TrainingError("signgloss was installed without its LICENSE file; install it again")
    return (
        f"These files are networks of MediaPipe, copyright The MediaPipe Authors:\n\n{files}\n"
        "signgloss converted them from TensorFlow Lite to ONNX and removed the outputs that it\n"
        f"does not use. They are distributed under the following licence.\n\n{licence}"
    )
