"""A folder of numbered pictures as a video."""

import os
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, cast

import av

from signgloss.errors import DamagedVideoError, EmptyVideoError, OptionError, VideoError
from signgloss.options import Excerpt
from signgloss.video.containers.opening import allocation_cap, decode_packet
from signgloss.video.frame import Frame
from signgloss.video.limits import Limits
from signgloss.video.memory import Memory

_Decoded = tuple[str, "av.Packet[Any]", av.VideoFrame]
"""The codec, the file as a packet, and the picture."""

NO_RATE = (
    "a folder of frames does not say its frame rate; give it with --fps, "
    "fps= in Python, or a manifest's fps column"
)
_CODECS = {b"\x89P": "png", b"\xff\xd8": "mjpeg"}
_SUFFIXES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def folder_rate(excerpt: Excerpt) -> float:
    if excerpt.fps is None:
        raise OptionError(NO_RATE)
    return excerpt.fps


def decode_folder(folder: Path, fps: float, start: float, limits: Limits) -> Iterator[Frame]:
    paths = _list_frames(folder)
    for index in range(min(int(start * fps), len(paths) - 1), len(paths)):
        yield Frame(_read(paths[index], limits)[2], index / fps, 1 / fps)


def pack_folder(folder: Path, fps: float, target: IO[bytes], limits: Limits) -> None:
    """Write the pictures, byte for byte, as one video file that decodes to the same frames."""
    rate = Fraction(fps).limit_denominator(10_000)
    paths = _list_frames(folder)
    first_codec, _, first = _read(paths[0], limits)
    with av.open(target, "w", format="mov") as container:
        stream = container.add_mux_stream(first_codec, rate, width=first.width, height=first.height)
        for index, path in enumerate(paths):
            codec, packet, _ = _read(path, limits)
            if codec != first_codec:
                raise VideoError(f"{path.name} is not the same kind of picture as {paths[0].name}")
            packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / rate, True
            packet.pts, packet.dts, packet.duration = index, index, 1
            container.mux(packet)


def frame_names(folder: Path) -> list[str]:
    """In no order, and without the hidden files that macOS leaves beside them."""
    suffixes = tuple(_SUFFIXES)
    with os.scandir(folder) as entries:
        names = [e.name for e in entries if e.name.lower().endswith(suffixes) and e.name[0] != "."]
    if not names:
        raise EmptyVideoError("the folder has no PNG or JPEG frames")
    if len({_SUFFIXES[name[name.rindex(".") :].lower()] for name in names}) > 1:
        raise VideoError("the folder mixes PNG and JPEG files, so its frames cannot be told apart")
    return names


def _list_frames(folder: Path) -> list[Path]:
    """In natural order: 2 before 10."""
    paths = [folder / name for name in frame_names(folder)]
    return sorted(paths, key=lambda path: (_natural(path.stem), path.name))


def _natural(name: str) -> list[str | int]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _read(path: Path, limits: Limits) -> _Decoded:
    return decode_picture(path.read_bytes(), path.name, limits)


def decode_picture(content: bytes, name: str, limits: Limits) -> _Decoded:
    codec = _CODECS.get(content[:2])
    if codec is None:
        raise DamagedVideoError(f"frame {name} is not a PNG or JPEG picture")
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.thread_count = 1
    # Otherwise the missing part of a cut JPEG is painted over.
    decoder.options = {"err_detect": "explode"} | allocation_cap(limits)
    packet = av.Packet(content)
    try:
        (picture,) = decode_packet(decoder, packet, limits, Memory())
    except av.FFmpegError, ValueError:
        raise DamagedVideoError(f"frame {name} is damaged") from None
    limits.check_size(picture.width, picture.height)
    return codec, packet, picture
