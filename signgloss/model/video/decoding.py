"""Decoding a video to timestamped frames."""

import io
import math
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeGuard

import av
from av.container import InputContainer

from signgloss.model.cores import usable_cores
from signgloss.model.errors import DamagedVideoError, EmptyVideoError, VideoError
from signgloss.model.options import Excerpt
from signgloss.model.video.clock import BROADCAST, Clock
from signgloss.model.video.declared_size import (
    STREAMED_RIFF,
    declared_size,
)
from signgloss.model.video.frame import Frame
from signgloss.model.video.frame_folder import decode_folder
from signgloss.model.video.integrity import check_index, check_size, whole_packets
from signgloss.model.video.limits import USUAL_LIMITS, Limits
from signgloss.model.video.memory import Memory
from signgloss.model.video.opening import (
    allocation_cap,
    decode_packet,
    open_container,
    video_stream,
)
from signgloss.model.video.passing_over import Needs, spare_ticks, worth_planning

Source = str | os.PathLike[str] | bytes | bytearray | IO[bytes]

# Most videos are shorter, and never pay for a second pass.
_LOOK_AHEAD_AFTER_SECONDS = 10


def decode(
    source: Source,
    excerpt: Excerpt,
    default_fps: float,
    limits: Limits = USUAL_LIMITS,
    needs: Needs | None = None,
) -> Generator[Frame]:
    """Frames that cover the excerpt, timed as a player does. A file's first is among them.

    `default_fps` is the rate of a folder of frames for which the excerpt gives none.
    `needs` is that of a sampler at this rate, and lets some other frames be left out.
    """
    with ExitStack() as stack, named_errors():
        if is_folder(source):
            frames = decode_folder(Path(source), excerpt.fps or default_fps, excerpt.start)
        else:
            file = open_seekable(source, stack)
            from_file = _decode_file(file, excerpt, default_fps, limits, needs)
            frames = stack.enter_context(closing(from_file))
        for frame in limits.checked(frames):
            yield frame
            if excerpt.end is not None and frame.time >= excerpt.end:
                return


def first_picture_time(source: Source) -> float:
    """The seconds that a player runs before the first picture; 0 for most files and any folder."""
    if is_folder(source):
        return 0.0
    with closing(decode(source, Excerpt(), default_fps=1)) as frames:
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


def _decode_file(
    file: IO[bytes], excerpt: Excerpt, fps: float, limits: Limits, needs: Needs | None
) -> Generator[Frame]:
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise EmptyVideoError("the file is empty")
    file.seek(0)
    head = file.read(4096)
    check_size(size, declared_size(file, head))
    memory = Memory()
    with memory.blamed():
        container = open_container(file, head, limits)
    # The blame is laid while the decoder still holds its memory.
    with container, memory.blamed():
        stream = video_stream(container)
        limits.check_size(stream.codec_context.width, stream.codec_context.height)
        memory.expect(pixels := stream.codec_context.width * stream.codec_context.height)
        stream.codec_context.options = allocation_cap(limits)
        check_index(container, stream, size)
        # Threads cost more than they save on small pictures.
        stream.codec_context.thread_count = min(4, usable_cores()) if pixels > 640 * 480 else 1
        stream.codec_context.thread_type = "AUTO"
        spare: set[int] = set()
        pictures = _pictures(container, stream, head, limits, memory, spare)
        first = next(pictures, None)
        if first is None:
            raise EmptyVideoError("the video has no frames")
        clock = Clock(container, stream, first)
        yield (opening := clock.stamp(first))
        start = max(excerpt.start, opening.time)
        # Planning reads every packet, which each of a long video's excerpts would repeat.
        whole = not excerpt.start and excerpt.end is None
        if needs and whole and worth_planning(container, stream, first, fps):
            with _packets_ahead(file, head, limits) as packets:
                spare |= spare_ticks(packets, clock.since_first_picture, needs, limits.fps)
        # Broadcast streams have no index, so a seek can land after the wanted frame.
        if start > opening.time + 1 and container.format.name not in BROADCAST:
            container.seek(clock.ticks(start - 1), stream=stream)
            pictures = _pictures(container, stream, head, limits, memory, spare)
        may_be_too_long = (excerpt.end or math.inf) - start > limits.seconds
        landed = math.inf
        for frame in map(clock.stamp, pictures):
            if frame.picture.pts != frame.picture.best_effort_timestamp:
                spare.clear()  # FFmpeg has stopped trusting the times that the plan went by.
            landed = min(landed, frame.time)
            limits.check_skipped(start - landed)
            if may_be_too_long and frame.time > start + _LOOK_AHEAD_AFTER_SECONDS:
                _look_ahead(file, head, clock.ticks(start), limits)
                may_be_too_long = False
            yield frame


def _look_ahead(file: IO[bytes], head: bytes, start: int, limits: Limits) -> None:
    """Refuse a long video by its packets' times, without first recognising an hour of it."""
    with _packets_ahead(file, head, limits) as packets:
        for packet in packets:
            if packet.pts is not None and packet.time_base and not packet.is_discard:
                limits.check_length((packet.pts - start) * float(packet.time_base))


@contextmanager
def _packets_ahead(
    file: IO[bytes], head: bytes, limits: Limits
) -> Iterator[Iterator[av.Packet[av.VideoStream]]]:
    """A second reading, which leaves the first where it was and leaves damage for it to name."""
    place = file.tell()
    with suppress(av.FFmpegError), open_container(file, head, limits) as container:
        yield container.demux(video_stream(container))
    file.seek(place)


def _pictures(
    container: InputContainer,
    stream: av.VideoStream,
    head: bytes,
    limits: Limits,
    memory: Memory,
    spare: set[int],
) -> Iterator[av.VideoFrame]:
    # A broadcast is recorded from wherever it happened to be; players wait for a key frame.
    waiting = container.format.name in BROADCAST
    # An AVI that was written to a pipe has a placeholder for its length.
    for packet in whole_packets(
        container, stream, trust_duration=not head.startswith(STREAMED_RIFF)
    ):
        waiting = waiting and not packet.is_keyframe
        stream.codec_context.skip_frame = "NONREF" if packet.pts in spare else "DEFAULT"
        if not waiting:
            yield from decode_packet(stream.codec_context, packet, limits, memory)
    yield from decode_packet(stream.codec_context, None, limits, memory)
