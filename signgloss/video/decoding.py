"""Decoding a video to timestamped frames."""

import io
import math
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, TypeGuard

import av

from signgloss.errors import DamagedVideoError, VideoError
from signgloss.options import Excerpt
from signgloss.video.containers.passing_over import Needs
from signgloss.video.containers.video_file import VideoFile
from signgloss.video.frame import Frame
from signgloss.video.frame_folder import decode_folder, folder_rate
from signgloss.video.limits import Limits

Source = str | os.PathLike[str] | bytes | bytearray | IO[bytes]


def decode(
    source: Source,
    excerpt: Excerpt,
    model_fps: float = math.inf,
    limits: Limits | None = None,
    needs: Needs | None = None,
) -> Generator[Frame]:
    """Frames that cover the excerpt, timed as a player does. A file's first is among them.

    `needs` is that of a sampler at `model_fps`, and lets some other frames be left out.
    """
    limits = limits or Limits()
    with ExitStack() as stack, named_errors():
        if is_folder(source):
            frames = decode_folder(Path(source), folder_rate(excerpt), excerpt.start, limits)
        else:
            file = open_seekable(source, stack)
            path = Path(source) if isinstance(source, str | os.PathLike) else None
            video = VideoFile(file, path if path and path.is_file() else None, limits)
            from_file = video.frames(excerpt, model_fps, needs)
            frames = stack.enter_context(closing(from_file))
        for frame in limits.checked(frames):
            yield frame
            if excerpt.end is not None and frame.time >= excerpt.end:
                return


def first_picture_time(source: Source) -> float:
    """The seconds that a player runs before the first picture; 0 for most files and any folder."""
    if is_folder(source):
        return 0.0
    with closing(decode(source, Excerpt())) as frames:
        return float(next(frames).time)


@contextmanager
def named_errors() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise DamagedVideoError(f"the video is damaged: {error.strerror}") from None
    except OSError as error:
        raise VideoError(f"the video cannot be read: {error.strerror or error}") from None


def is_folder(source: Source) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def open_seekable(source: Source, stack: ExitStack) -> IO[bytes]:
    """Python opens every path, so that FFmpeg never takes a name for a URL."""
    if isinstance(source, bytes | bytearray):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        try:
            source = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
        except ValueError as error:
            raise VideoError(f"the video cannot be read: {error}") from None
    return source if source.seekable() else io.BytesIO(source.read())
