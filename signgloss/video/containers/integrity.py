"""Losses that a container shows but FFmpeg passes over in silence."""

from collections.abc import Iterator
from typing import IO

import av
from av.container import InputContainer

from signgloss.errors import DamagedVideoError
from signgloss.video.containers.declared_size import STREAMED_RIFF

# After bad bytes these readers carry on from the next packet they recognise.
_RESUMES = {"matroska,webm", "flv"}
_DECLARES_DURATION = {*_RESUMES, "avi", "asf", "mxf"}
_SLACK_SECONDS = 0.5
_SLACK_BYTES = 1024
# What follows the last packet: Matroska's cues, tags or seek head.
_TRAILERS = (b"\x1c\x53\xbb\x6b", b"\x12\x54\xc3\x67", b"\x11\x4d\x9b\x74")
# A packet's wrapping, which its size leaves out: the most, and that of a plain Matroska block.
_WRAPPING_BYTES, _BLOCK_HEADER_BYTES = 64, 4
# A browser's recording is timed by the wall clock, which starts before the camera does.
_WALL_CLOCK_SECONDS = 2


def check_index(container: InputContainer, stream: av.VideoStream, size: int) -> None:
    """Refuse a file whose index points past its end."""
    check_size(size, _flv_size(container))
    if len(stream.index_entries):
        last = stream.index_entries[-1]
        check_size(size, last.pos + last.size)


def is_open_ended(container: InputContainer, head: bytes, declared_size: int) -> bool:
    """Whether the file says neither its size nor its duration, as when it was written live."""
    kind = container.format.name
    if kind.startswith("mov"):
        return declared_size > 0  # Only the fragments of a fragmented file are added up.
    declares_duration = kind in _DECLARES_DURATION and not head.startswith(STREAMED_RIFF)
    return not (declared_size or (declares_duration and container.duration))


def _flv_size(container: InputContainer) -> int:
    declared = container.metadata.get("filesize", "")
    return int(declared) if container.format.name == "flv" and declared.isdecimal() else 0


def check_size(size: int, declared: int) -> None:
    if size < declared:
        raise DamagedVideoError(f"the file is cut short: it has {size} of {declared} bytes")


def whole_packets(
    container: InputContainer,
    stream: av.VideoStream,
    file: IO[bytes],
    head: bytes,
    declared_size: int,
) -> Iterator[av.Packet[av.VideoStream]]:
    """The video's packets. Sound is read too: it may be what lasts the declared duration."""
    kind = container.format.name
    reached = last_cue_end = 0.0
    read_up_to, place = 0, None
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            time = float(packet.pts * packet.time_base)
            skipped = read_up_to and (packet.pos or 0) - read_up_to > _SLACK_BYTES
            if kind in _RESUMES and skipped and time > reached + 0.01:
                raise DamagedVideoError(f"the video is damaged: {reached:.1f} s on is unreadable")
            end = time + float((packet.duration or 0) * packet.time_base)
            if packet.stream and packet.stream.type in ("video", "audio"):
                reached = max(reached, end)
            else:
                last_cue_end = max(last_cue_end, end)
            extras = sum(side_data.data_size for side_data in packet.iter_sidedata())
            # Laced packets share one place.
            laced, place = packet.pos == place and kind in _RESUMES, packet.pos
            read_up_to = (read_up_to if laced else place or 0) + packet.size + extras
        if packet.stream is not stream or not packet.size:
            continue
        if packet.is_corrupt:
            raise DamagedVideoError(f"the video is damaged or cut short near {reached:.1f} s")
        yield packet  # type: ignore[misc]
    declared = (container.duration or 0) / av.time_base
    slack = max(_SLACK_SECONDS, 2 / float(stream.guessed_rate or 1))
    # An AVI that was written to a pipe has a placeholder for its length, and a subtitle that
    # stays up after the last frame sets the duration exactly.
    meant = not head.startswith(STREAMED_RIFF) and abs(last_cue_end - declared) > 0.01
    if not (meant and kind in _DECLARES_DURATION and 0 < reached < declared - slack):
        return
    # If the packets run up to the file's proper end, it is the duration that is wrong.
    if declared_size or _flv_size(container):
        whole = _ends_at(file, read_up_to, _WRAPPING_BYTES)
    else:
        near = declared - reached <= _WALL_CLOCK_SECONDS
        whole = near and _ends_at(file, read_up_to, _BLOCK_HEADER_BYTES)
    # AVI times its frames by counting them, so there the duration is what shows a hole.
    if not whole or kind not in _RESUMES:
        raise DamagedVideoError(
            f"the video is cut short: it ends at {reached:.1f} of {declared:.1f} seconds"
        )


def _ends_at(file: IO[bytes], place: int, room: int) -> bool:
    file.seek(place)
    rest = file.read(_WRAPPING_BYTES + 1)
    return len(rest) <= room or any(trailer in rest for trailer in _TRAILERS)
