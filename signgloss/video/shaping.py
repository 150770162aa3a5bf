"""From a stored picture to what a player would show of the signer, at the model's size."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

import av
import av.filter
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from signgloss.errors import NotVideoError, OptionError
from signgloss.options import Box
from signgloss.video.frame import Frame, InputSpec, Pixels
from signgloss.video.geometry import Orientation, centre_crop, rescale
from signgloss.video.memory import Memory

HDR = {ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084}
_FINE = "bilinear+accurate_rnd+full_chroma_int"
_LANCZOS = "lanczos+accurate_rnd+full_chroma_int:param0=4"
_THUMBNAIL_SIDE, _LONGEST_THUMBNAIL_SIDE = 64, 192
_REDUCED_SIDE = 360


class Shaper:
    """Crops and scales in one pass, then turns and tone-maps the small picture.

    Boxes are in the first picture's pixels, and follow a change of size.
    """

    bounds: Box
    """The crop, or the whole picture."""
    region: Box
    """The largest box of the model's shape in the middle of that."""

    def __init__(self, spec: InputSpec, crop: Box | None) -> None:
        self.spec = spec
        self._crop = crop
        self._first_size, self._memory = (0, 0), Memory()
        self._last: tuple[Frame, Box | None, Pixels] | None = None
        self._shaping = _Scaler(_LANCZOS if spec.imported else _FINE)
        self._reducing, self._glancing = _Scaler("fast_bilinear"), _Scaler("area")

    def begin(self, frame: Frame) -> None:
        """Only the first frame that it is given counts."""
        if any(self._first_size):
            return
        self._orientation = Orientation.of(frame.picture)
        self._first_size = width, height = self._orientation.display_size(frame)
        crop = self._crop
        if crop and (crop.x + crop.width > width or crop.y + crop.height > height):
            raise OptionError(f"crop {crop} reaches outside the {width}x{height} picture")
        self.bounds = crop or Box(0, 0, width, height)
        stretched = self.spec.imported and width == height == self.spec.resize
        self._aspect = 1.0 if stretched else self.spec.aspect
        self.region = centre_crop(self.bounds, self._aspect)
        sides = self.bounds[2:]
        scale = min(_THUMBNAIL_SIDE / min(sides), _LONGEST_THUMBNAIL_SIDE / max(sides))
        width, height = (max(1, round(side * scale)) for side in sides)
        self._thumbnail_size = (height, width) if self._orientation.transposed else (width, height)

    def shape(self, frame: Frame, region: Box | None = None) -> Pixels:
        """(resize, resize, channels), of another region than the centred one if that is given."""
        # A frame comes again for each slot that it fills.
        if self._last is None or self._last[0] is not frame or self._last[1] != region:
            self._last = frame, region, self._shape(frame, region)
        return self._last[2]

    def thumbnail(self, frame: Frame) -> Pixels:
        """The bounds in grey, (height, width), always in the same few pixels."""
        self.begin(frame)
        box, size = self._stored(frame, self.bounds, None), self._thumbnail_size
        with self._named_errors(frame):
            pixels = self._glancing.scale(frame, box, size, "gray").to_ndarray()
        return self._orientation.apply(pixels.astype("uint8"))

    def reduce(self, frame: Frame) -> Frame:
        """The whole frame, cheap to keep, with detail enough for a region of a third of it."""
        picture, (width, height) = frame.picture, _field_size(frame)
        scale = max(_REDUCED_SIDE, 2 * self.spec.resize) / min(picture.width, picture.height)
        # In yuv420p a pixel takes a byte and a half.
        if scale >= 1 or 1.5 * scale**2 * picture.width * picture.height > 0.6 * frame.bytes:
            return frame
        size = 2 * round(scale * picture.width / 2), 2 * round(scale * picture.height / 2)
        pixel_format = None if picture.color_trc in HDR else "gray" if self.spec.grey else "yuv420p"
        with self._named_errors(frame):
            smaller = self._reducing.scale(frame, Box(0, 0, width, height), size, pixel_format)
        smaller.color_trc = picture.color_trc
        return replace(frame, picture=smaller)

    def _shape(self, frame: Frame, region: Box | None) -> Pixels:
        self.begin(frame)
        transfer, side = frame.picture.color_trc, self.spec.resize
        hdr, pixel_format = transfer in HDR, "gray" if self.spec.grey else "rgb24"
        wanted = self.bounds if region is None or region == self.region else region
        box = self._stored(frame, wanted, self._aspect)
        with self._named_errors(frame):
            # FFmpeg writes the same values three times as fast to planes as to packed pixels.
            planar = "rgb48le" if hdr else "gray" if self.spec.grey else "gbrp"
            scaled = self._shaping.scale(frame, box, (side, side), planar)
            pixels: NDArray[Any] = scaled.to_ndarray()
            if hdr:
                mapper = tone_mapper(transfer, side, pixel_format)
                pixels = mapper.to_standard_range(av.VideoFrame.from_ndarray(pixels, "rgb48le"))
        return self._orientation.apply(pixels.reshape(*pixels.shape[:2], -1))

    def _stored(self, frame: Frame, box: Box, aspect: float | None) -> Box:
        sizes = self._first_size, self._orientation.display_size(frame), _field_size(frame)
        return _stored_box(box, aspect, self._orientation, sizes)

    @contextmanager
    def _named_errors(self, frame: Frame) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._memory.expect(frame.picture.width * frame.picture.height)
            self._memory.check(error)
            raise NotVideoError(f"the pictures cannot be converted: {error.strerror}") from None


@lru_cache(maxsize=64)
def _stored_box(
    box: Box, aspect: float | None, orientation: Orientation, sizes: tuple[tuple[int, int], ...]
) -> Box:
    first, display, stored = sizes
    box = rescale(box, first, display)
    return orientation.to_stored(centre_crop(box, aspect) if aspect else box, display, stored)


def _field_size(frame: Frame) -> tuple[int, int]:
    """One field has no combing, needs no later frame, and is detail enough for a small square."""
    picture = frame.picture
    one_field = picture.interlaced_frame and picture.height > 1
    return picture.width, picture.height // 2 if one_field else picture.height


class _Scaler:
    """FFmpeg's filters, kept for as long as the pictures and what is asked of them are the same."""

    def __init__(self, flags: str) -> None:
        self._flags = flags
        self._filters: list[tuple[str, str]] = []

    def scale(
        self, frame: Frame, box: Box, size: tuple[int, int], pixel_format: str | None
    ) -> av.VideoFrame:
        picture = frame.picture
        source = (
            f"video_size={picture.width}x{picture.height}:pix_fmt={picture.format.name}"
            f":time_base=1/1000:colorspace={picture.colorspace}:range={picture.color_range}"
        )
        filters = [
            ("buffer", source),
            ("field" if _field_size(frame)[1] < picture.height else "null", ""),
            ("crop", f"{box.width}:{box.height}:{box.x}:{box.y}:exact=1"),
            # The scaler refuses the reserved colour tags that some cameras write.
            ("setparams", "color_trc=unknown:color_primaries=unknown"),
            ("scale", f"{size[0]}:{size[1]}:flags={self._flags}"),
            ("format", pixel_format or picture.format.name),
            ("buffersink", ""),
        ]
        if filters != self._filters:
            graph = av.filter.Graph()
            graph.threads = 1
            graph.link_nodes(*(graph.add(name, how or None) for name, how in filters)).configure()
            self._graph, self._filters = graph, filters
        self._graph.vpush(picture)
        return self._graph.vpull()


class _ToneMapper:
    def __init__(self, transfer: int, pixel_format: str) -> None:
        self._transfer = transfer
        self._pixel_format = pixel_format
        self._reformatter = VideoReformatter()
        self._lock = threading.Lock()

    def to_standard_range(self, picture: av.VideoFrame) -> Pixels:
        picture.color_trc, picture.color_primaries = self._transfer, ColorPrimaries.BT2020
        with self._lock:
            mapped = self._reformatter.reformat(
                picture,
                format="rgb24",
                dst_color_trc=ColorTrc.BT709,
                dst_color_primaries=ColorPrimaries.BT709,
                threads=1,
            )
        return mapped.to_ndarray(format=self._pixel_format, threads=1).astype("uint8", copy=False)


@lru_cache(maxsize=8)
def tone_mapper(transfer: int, side: int, pixel_format: str) -> _ToneMapper:
    # FFmpeg takes a second to build the table for each transfer and size, so videos share them.
    return _ToneMapper(transfer, pixel_format)
