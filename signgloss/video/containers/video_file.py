"""Decoding the part of a video file that covers an excerpt."""

import io
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import IO, Any

import av
from av.video.frame import PictureType

from signgloss.errors import EmptyVideoError
from signgloss.machine import usable_cores
from signgloss.options import Excerpt
from signgloss.video.containers.broadcast import (
    BROADCAST,
    Landmark,
    Timeline,
    demuxed,
    find_landmarks,
    read_broadcast,
)
from signgloss.video.containers.clock import Clock
from signgloss.video.containers.declared_size import declared_size
from signgloss.video.containers.integrity import (
    check_index,
    check_size,
    is_open_ended,
    whole_packets,
)
from signgloss.video.containers.opening import (
    allocation_cap,
    decode_packet,
    open_container,
    video_stream,
)
from signgloss.video.containers.passing_over import (
    TIMED_AS_SHOWN,
    Needs,
    spare_ticks,
    worth_planning,
)
from signgloss.video.frame import Frame
from signgloss.video.limits import Limits
from signgloss.video.memory import Memory

# Most videos are shorter, and never pay for a second pass.
_LOOK_AHEAD_AFTER_SECONDS = 10
# These decoders fail on a frame that precedes the first key frame; others pass over it.
_NEED_A_KEY_FRAME = {"vp8", "vp9", "av1"}


class VideoFile:
    """`path` is given if the file has one, so that what is learnt of it can be remembered."""

    def __init__(self, file: IO[bytes], path: Path | None, limits: Limits) -> None:
        self._file, self._path, self._limits = file, path, limits
        self._memory = Memory()
        self._spare: set[int] = set()
        size = file.seek(0, io.SEEK_END)
        if not size:
            raise EmptyVideoError("the file is empty")
        file.seek(0)
        self._size, self._head = size, file.read(4096)
        self._declared = declared_size(file, self._head)
        check_size(size, self._declared)

    def frames(self, excerpt: Excerpt, fps: float, needs: Needs | None) -> Generator[Frame]:
        self._memory.watch()  # Opening decodes the first frames.
        with self._memory.blamed():
            self._container = open_container(self._file, self._head, self._limits)
        # The blame is laid while the decoder still holds its memory.
        with self._container, self._memory.blamed():
            self._stream = video_stream(self._container)
            self._prepare_decoder()
            check_index(self._container, self._stream, self._size)
            frames = self._frames(excerpt, fps, needs)
            if is_open_ended(self._container, self._head, self._declared):
                frames = (replace(frame, open_ended=True) for frame in frames)
            yield from frames

    def _prepare_decoder(self) -> None:
        decoder = self._stream.codec_context
        self._limits.check_size(decoder.width, decoder.height)
        self._memory.expect(pixels := decoder.width * decoder.height)
        decoder.options = allocation_cap(self._limits)
        # Threads cost more than they save on small pictures. On large ones, each often waits for
        # another's frame, so even two cores need four.
        decoder.thread_count = 4 if pixels > 640 * 480 and usable_cores() > 1 else 1
        decoder.thread_type = "AUTO"

    def _frames(self, excerpt: Excerpt, fps: float, needs: Needs | None) -> Iterator[Frame]:
        limits, pictures = self._limits, self._pictures()
        first = next(pictures, None)
        if first is None:
            raise EmptyVideoError("the video has no frames")
        clock = Clock(self._container, self._stream, first)
        yield (opening := clock.stamp(first))
        start = max(excerpt.start, opening.time)
        # Planning reads every packet, which each of a long video's excerpts would repeat.
        whole = not excerpt.start and excerpt.end is None
        may_be_too_long = (excerpt.end or math.inf) - start > limits.seconds
        if needs and whole and worth_planning(self._container, self._stream, first, fps):
            with self._packets_ahead(clock.ticks(start)) as packets:
                self._spare |= spare_ticks(packets, clock.since_first_picture, needs, limits.fps)
                may_be_too_long = next(packets, None) is not None
        if start > opening.time + 1:
            pictures = self._seek(clock, start) or pictures
        landed = math.inf
        for frame in map(clock.stamp, pictures):
            if frame.picture.pts != frame.picture.best_effort_timestamp:
                self._spare.clear()  # FFmpeg has stopped trusting the times that the plan went by.
            landed = min(landed, frame.time)
            limits.check_skipped(start - landed)
            if may_be_too_long and frame.time > start + _LOOK_AHEAD_AFTER_SECONDS:
                with self._packets_ahead(clock.ticks(start)) as packets:
                    deque(packets, maxlen=0)
                may_be_too_long = False
            yield frame

    @property
    def _is_broadcast(self) -> bool:
        return self._container.format.name in BROADCAST

    def _seek(self, clock: Clock, start: float) -> Iterator[av.VideoFrame] | None:
        """Pictures from a little before `start`, or None if reading on is the way there."""
        if not self._is_broadcast:
            self._container.seek(clock.ticks(start - 1), stream=self._stream)
            return self._pictures()
        earlier = [m for m in self._landmarks(start) if m.key_frame <= clock.ticks(start - 1)]
        if not earlier:
            return None
        first = next(pictures := self._pictures(earlier[-1]), None)
        # Video that is refreshed a strip at a time has key frames that are not whole pictures.
        if first and first.pict_type != PictureType.P:
            shown = first.best_effort_timestamp
            if shown is not None and shown <= earlier[-1].key_frame:
                return chain([first], pictures)
        self._container.seek(0, unsupported_byte_offset=True)
        return self._pictures()

    def _landmarks(self, until: float) -> list[Landmark]:
        if self._path is None:
            return _scan(self._file, self._head, self._limits, until)
        # Each scan goes twice as far as the last, so a file's excerpts together cost linear time.
        about = self._path.stat()
        version = about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns
        until = 2 ** math.ceil(math.log2(until))
        return _remembered_scan(self._path, version, self._limits, until)

    def _pictures(self, landmark: Landmark | None = None) -> Iterator[av.VideoFrame]:
        container, stream, decoder = self._container, self._stream, self._stream.codec_context
        packets: Iterable[av.Packet[av.VideoStream] | None]
        if self._is_broadcast:
            packets = read_broadcast(container, stream, self._file, landmark)
        else:
            packets = whole_packets(container, stream, self._file, self._head, self._declared)
        # A broadcast is recorded from wherever it happened to be; players wait for a key frame.
        waiting = self._is_broadcast or decoder.codec.canonical_name in _NEED_A_KEY_FRAME
        for packet in packets:
            if packet is None:
                yield from decode_packet(decoder, None, self._limits, self._memory)
                decoder.flush_buffers()
                waiting = True
            elif not (waiting := waiting and not packet.is_keyframe):
                decoder.skip_frame = "NONREF" if packet.pts in self._spare else "DEFAULT"
                yield from decode_packet(decoder, packet, self._limits, self._memory)
        yield from decode_packet(decoder, None, self._limits, self._memory)

    @contextmanager
    def _packets_ahead(self, start: int) -> Iterator[Iterator[av.Packet[Any]]]:
        """They refuse a long video by their times, without first recognising an hour of it."""

        def within_limit(packet: av.Packet[Any]) -> av.Packet[Any]:
            if packet.pts is not None and packet.time_base and not packet.is_discard:
                self._limits.check_length((packet.pts - start) * float(packet.time_base))
            return packet

        decodes = self._container.format.name not in TIMED_AS_SHOWN
        with second_reading(self._file, self._head, self._limits, decodes=decodes) as packets:
            yield map(within_limit, packets)


@contextmanager
def second_reading(
    file: IO[bytes], head: bytes, limits: Limits, *, decodes: bool = True, placed: bool = True
) -> Iterator[Iterator[av.Packet[Any]]]:
    """It leaves the first where it was, and leaves damage for the first to name.

    Unless `placed` is off, a broadcast's packets are timed across its joins.
    """
    place = file.tell()
    with open_container(file, head, limits, decodes=decodes) as container, suppress(av.FFmpegError):
        stream = video_stream(container)
        if container.format.name not in BROADCAST:
            yield container.demux(stream)
        elif placed:
            yield (packet for packet, _ in Timeline().placed(demuxed(container, stream)))
        else:
            yield demuxed(container, stream)
    file.seek(place)


def _scan(file: IO[bytes], head: bytes, limits: Limits, until: float) -> list[Landmark]:
    landmarks: list[Landmark] = []
    with second_reading(file, head, limits, placed=False) as packets:
        landmarks += find_landmarks(packets, until)
    return landmarks


@lru_cache(maxsize=256)
def _remembered_scan(path: Path, version: object, limits: Limits, until: float) -> list[Landmark]:
    with path.open("rb") as file:
        return _scan(file, b"", limits, until)
