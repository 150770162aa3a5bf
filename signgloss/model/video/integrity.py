"""Losses that a container shows but FFmpeg passes over in silence."""

from collections.abc import Iterator

import av
from av.container import InputContainer

from signgloss.model.errors import DamagedVideoError

# After bad bytes these readers carry on from the next packet they recognise.
_RESUMES = {"matroska,webm", "flv"}
_DECLARES_DURATION = {*_RESUMES, "avi", "asf", "mxf"}
_SLACK_SECONDS = 0.5
_SLACK_BYTES = 1024


def check_index(container: InputContainer, stream: av.VideoStream, size: int) -> None:
    """Refuse a file whose index points past its end."""
    if container.format.name == "flv" and container.metadata.get("filesize", "").isdecimal():
        check_size(size, int(container.metadata["filesize"]))
    if len(stream.index_entries):
        last = stream.index_entries[-1]
        check_size(size, last.pos + last.size)


def check_size(size: int, declared: int) -> None:
    if size < declared:
        raise DamagedVideoError(f"the file is cut short: it has {size} of {declared} bytes")


def whole_packets(
    container: InputContainer, stream: av.VideoStream, *, trust_duration: bool
) -> Iterator[av.Packet[av.VideoStream]]:
    """The video's packets. Sound is read too: it may be what lasts the declared duration."""
    kind = container.format.name
    reached = last_cue_end = 0.0
    read_up_to = 0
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
            read_up_to = (packet.pos or 0) + packet.size + extras
        if packet.stream is not stream or not packet.size:
            continue
        if packet.is_corrupt:
            raise DamagedVideoError(f"the video is damaged or cut short near {reached:.1f} s")
        yield packet  # type: ignore[misc]
    declared = (container.duration or 0) / av.time_base
    slack = max(_SLACK_SECONDS, 2 / float(stream.guessed_rate or 1))
    # A subtitle that stays up after the last frame sets the duration exactly.
    trust_duration = trust_duration and abs(last_cue_end - declared) > 0.01
    if trust_duration and kind in _DECLARES_DURATION and 0 < reached < declared - slack:
        raise DamagedVideoError(
            f"the video is cut short: it ends at {reached:.1f} of {declared:.1f} seconds"
        )
