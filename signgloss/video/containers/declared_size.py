"""How long a file's own structure says it is. FFmpeg reads a shorter one without complaint."""

import io
from typing import IO

from signgloss.errors import DamagedVideoError

MATROSKA_SIGNATURE = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
ASF_SIGNATURE = b"\x30\x26\xb2\x75"
_ASF_FILE_PROPERTIES = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"
STREAMED_RIFF = b"RIFF\xff\xff\xff\xff"


def declared_size(file: IO[bytes], head: bytes) -> int:
    """In bytes, or 0 where the file does not say. `head` is its first few kilobytes."""
    if head.startswith(b"RIFF") and not head.startswith(STREAMED_RIFF):
        return 8 + int.from_bytes(head[4:8], "little")
    if head.startswith(ASF_SIGNATURE) and _ASF_FILE_PROPERTIES in head:
        return int.from_bytes(head[head.index(_ASF_FILE_PROPERTIES) + 40 :][:8], "little")
    if head.startswith(MATROSKA_SIGNATURE) and _MATROSKA_SEGMENT in head[:100]:
        # Leading zeros give the width of the length field; all ones means "unknown".
        field = head.index(_MATROSKA_SEGMENT) + 4
        width = 9 - int.from_bytes(head[field : field + 1]).bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[field : field + width]) & unknown
        return 0 if length == unknown else field + width + length
    return _end_of_fragments(file) if head[4:8] == b"ftyp" else 0


def _end_of_fragments(file: IO[bytes]) -> int:
    """A fragmented MP4 has no index of the whole, so its chain of boxes is all there is."""
    size, place, fragmented = file.seek(0, io.SEEK_END), 0, False
    while place + 8 <= size:
        file.seek(place)
        header = file.read(16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = {0: size - place, 1: int.from_bytes(header[8:])}.get(length, length)
        if length < 8 or not kind.strip().isalnum():
            if fragmented:
                raise DamagedVideoError(f"the video is damaged at byte {place}")
            break
        fragmented = fragmented or kind == b"moof"
        place += length
    return place if fragmented else 0
