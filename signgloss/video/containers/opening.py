"""Letting FFmpeg at a stranger's bytes: which formats, which stream, and how large a picture."""

import errno
from typing import IO, Any

import av
from av.container import InputContainer
from av.stream import Disposition

from signgloss.errors import DamagedVideoError, NotVideoError
from signgloss.video.containers.declared_size import ASF_SIGNATURE, MATROSKA_SIGNATURE
from signgloss.video.limits import Limits
from signgloss.video.memory import Memory

# FFmpeg would follow a playlist named .mp4 into other files. The sound formats are let in only
# so that the refusal can say "audio".
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,mxf,mp3,wav,flac,aac"
_SIGNATURES = (MATROSKA_SIGNATURE, ASF_SIGNATURE, b"GIF8", b"FLV")
_STILL_PICTURES = {b"ftypavif", b"ftypheic", b"ftypheix", b"ftypmif1"}


def allocation_cap(limits: Limits) -> dict[str, Any]:
    """A few bytes can declare a picture of gigabytes. Decoders round sizes up, so leave room."""
    room = 2 * limits.pixels + 2**16
    return {"max_pixels": str(int(room))} if room < 2**31 else {}


def decode_packet(
    decoder: av.VideoCodecContext, packet: av.Packet[Any] | None, limits: Limits, memory: Memory
) -> list[av.VideoFrame]:
    memory.watch()
    try:
        return decoder.decode(packet)
    except av.FFmpegError as error:
        limits.check_size(decoder.width, decoder.height)
        memory.expect(decoder.width * decoder.height)
        memory.check(error)
        # Some decoders forget the size that the cap made them refuse.
        if error.errno == errno.EINVAL and allocation_cap(limits) and not decoder.width:
            raise limits.too_large("the picture is") from None
        raise


class _Nameless:
    """A file without its name, which FFmpeg would use to guess a format."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except OSError, ValueError, OverflowError:
            return -1  # A damaged index points anywhere; FFmpeg reports that in its own terms.


def open_container(
    file: IO[bytes], head: bytes, limits: Limits, *, decodes: bool = True
) -> InputContainer:
    """Opening decodes the first frames to learn their format, unless `decodes` is off."""
    options = {"format_whitelist": _FORMATS}
    probing = allocation_cap(limits) | ({} if decodes else {"skip_frame": "all"})
    if head.startswith(b"FLV"):
        options["flv_full_metadata"] = "1"  # For the size that it declares.
    if head[4:12] not in _STILL_PICTURES:
        file.seek(0)
        try:
            return av.open(_Nameless(file), "r", None, probing, options)
        except av.FFmpegError:
            if head[4:8] == b"ftyp" or head[8:12] == b"AVI " or head.startswith(_SIGNATURES):
                raise DamagedVideoError(
                    "the video is damaged or cut short: its header cannot be read"
                ) from None
    raise NotVideoError(
        "this is not a video file (MP4, MOV, WebM, MKV, AVI, MPEG, FLV, WMV, Ogg, MXF or GIF); "
        "playlists and single pictures are not read"
    )


def video_stream(container: InputContainer) -> av.VideoStream:
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not moving and container.streams.audio:
        raise NotVideoError("the file has audio but no video")
    if not moving:
        raise NotVideoError("the file has no video stream")
    stream = max(moving, key=lambda candidate: bool(candidate.disposition & Disposition.default))
    if stream.codec_context is None:
        raise NotVideoError("the video's codec is not supported")
    return stream
