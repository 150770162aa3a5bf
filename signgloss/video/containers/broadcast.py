"""MPEG-TS and MPEG-PS: no index, no header, and recordings that may be joined end to end."""

import math
import re
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import IO, Any, NamedTuple

import av
from av.container import InputContainer

from signgloss.errors import DamagedVideoError

BROADCAST = {"mpegts", "mpeg"}
SECOND = 90_000
# FFmpeg flags a break in the count of transport packets up to two frames before it.
_FLAG_LEADS = 2
_MOST_LANDMARKS = 4096


@dataclass
class _Track:
    """Puts the picture's or the sound's packets on one timeline. Times are in ticks."""

    shift: int = 0
    last: int | None = None
    """The latest packet's time of decoding, as stored."""
    next_decoded: float = -math.inf
    next_shown: float = -math.inf
    since_break: float = math.inf
    """Packets since one was flagged as followed by a loss."""

    def place(self, packet: av.Packet[Any], other: _Track) -> bool:
        """Shift the packet's times, and say whether it begins another recording."""
        self.since_break += 1
        joined, decoded = False, packet.pts if packet.dts is None else packet.dts
        if decoded is not None:
            shown = decoded if packet.pts is None else packet.pts
            if self._jumps(decoded, packet.is_keyframe):
                abutting = int(max(self.next_decoded - decoded, self.next_shown - shown))
                # Where the sound has gone on alone, the picture takes up from there.
                alone = other.shift - abutting > SECOND / 4
                near = abs(shown + other.shift - other.next_shown) < 2 * SECOND
                self.shift = other.shift if alone and near else abutting
                joined, self.since_break = True, math.inf
            self.last, length = decoded, packet.duration or 0
            self.next_decoded = decoded + self.shift + length
            self.next_shown = max(self.next_shown, shown + self.shift + length)
            packet.pts, packet.dts = (
                None if ticks is None else ticks + self.shift for ticks in (packet.pts, packet.dts)
            )
        if packet.is_corrupt and self.since_break > _FLAG_LEADS:
            self.since_break = 0
        return joined

    def _jumps(self, decoded: int, key: bool) -> bool:
        if self.last is None:
            return False
        # A long step with no break is a still picture, unless the clock has wrapped round.
        ahead = 10 if key and self.since_break <= _FLAG_LEADS else 3600
        return not (0 if key else -0.5) <= (decoded - self.last) / SECOND <= ahead


@dataclass
class Timeline:
    picture: _Track = field(default_factory=_Track)
    sound: _Track = field(default_factory=_Track)

    def __copy__(self) -> Timeline:
        return Timeline(copy(self.picture), copy(self.sound))

    def placed(
        self, packets: Iterable[av.Packet[Any]]
    ) -> Iterator[tuple[av.Packet[av.VideoStream], bool]]:
        """The picture's packets, shifted, and whether each begins another recording."""
        for packet in packets:
            if isinstance(packet.stream, av.VideoStream):
                yield packet, self.picture.place(packet, self.sound)
            else:
                self.sound.place(packet, self.picture)


class Landmark(NamedTuple):
    """Where reading can resume as if it had come from the start."""

    key_frame: float
    """When the next key frame is shown."""
    run_up: int
    """An earlier byte. From there the demuxer has time to find its step."""
    packet: tuple[int | None, int]
    """The place and size of the last packet that `timeline` has seen."""
    timeline: Timeline


def demuxed(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[Any]]:
    """The packets of the picture and of one sound track."""
    sound = [s for s in programme(container, stream) if s.type == "audio"]
    return (packet for packet in container.demux(stream, *sound[:1]) if packet.size)


def programme(container: InputContainer, stream: av.VideoStream) -> list[av.stream.Stream]:
    """The picture with its sound. Data, and other programmes, keep other clocks."""
    own = (p.streams for p in container.programs if stream in p.streams)
    return [s for s in next(own, tuple(container.streams)) if s is stream or s.type == "audio"]


def find_landmarks(packets: Iterable[av.Packet[Any]], until: float) -> Iterator[Landmark]:
    """Over the first `until` seconds. Only reading every packet can show where the joins are."""
    timeline, spacing = Timeline(), SECOND * max(1, until / _MOST_LANDMARKS)
    began, marked, run_up, waiting = math.inf, -math.inf, None, None
    for packet, _ in timeline.placed(packets):
        if waiting and packet.is_keyframe and packet.pts is not None:
            yield Landmark(packet.pts, *waiting)
            waiting = None
        if (now := timeline.picture.next_shown) == -math.inf:
            continue
        if now - (began := min(began, now)) > until * SECOND:
            return
        # In MPEG-PS only some packets know their place.
        if packet.pos is not None and now >= marked + spacing:
            if run_up is not None:
                waiting = run_up, (packet.pos, packet.size), copy(timeline)
            marked, run_up = now, packet.pos


def read_broadcast(
    container: InputContainer, stream: av.VideoStream, file: IO[bytes], landmark: Landmark | None
) -> Iterator[av.Packet[av.VideoStream] | None]:
    """The picture's packets on one timeline, with None between recordings."""
    timeline, packets = Timeline(), demuxed(container, stream)
    if landmark:
        container.seek(landmark.run_up, unsupported_byte_offset=True)
        timeline = copy(landmark.timeline)
        timeline.picture.since_break = math.inf
        packets = dropwhile(lambda p: (p.pos, p.size) != landmark.packet, packets)
        next(packets, None)
    track = timeline.picture
    for packet, joined in timeline.placed(packets):
        if joined:
            yield None
        if 0 < track.since_break <= _FLAG_LEADS and _counts_afresh(file, packet):
            track.since_break = math.inf
        if track.since_break == _FLAG_LEADS:
            break
        yield packet
    if track.since_break <= _FLAG_LEADS:
        raise DamagedVideoError("the video is damaged or cut short: packets are missing")


def _counts_afresh(file: IO[bytes], packet: av.Packet[Any]) -> bool:
    """Whether a file began here: its table of programmes and its picture both count from zero."""
    if not packet.is_keyframe or packet.pos is None:
        return False
    place = file.tell()
    before = file.read(packet.pos - file.seek(max(0, packet.pos - 2**14)))
    header = file.read(8)
    file.seek(place)
    table, picture = rb"\x47\x40\x00[\x10\x30]", rb"(?s)\x47[\x40-\x7f].[\x10\x30]"
    return bool(re.search(table, before) and re.search(picture, header))
