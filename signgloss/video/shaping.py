"""From a stored picture to what a player would show of the signer, at the model's size."""

import threading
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


class Shaper:
    """Crops and scales in one pass, then turns and tone-maps the small picture."""

    region: Box
    """What was looked at in the first picture."""

    def __init__(self, spec: InputSpec, crop: Box | None) -> None:
        self.spec = spec
        self._crop = crop
        self._layout: tuple[object, ...] = ()
        self._last: tuple[Frame, Pixels] | None = None
        self._memory = Memory()

    def shape(self, frame: Frame) -> Pixels:
        """(resize, resize, channels)"""
        # A frame comes again for each slot that it fills.
        if self._last is None or self._last[0] is not frame:
            self._last = frame, self._shape(frame)
        return self._last[1]

    def _shape(self, frame: Frame) -> Pixels:
        picture = frame.picture
        if not self._layout:
            self._begin(frame)
        hdr = picture.color_trc in HDR
        layout = (
            *(picture.width, picture.height, picture.format.name, picture.interlaced_frame),
            *(picture.colorspace, picture.color_range, hdr),
        )
        pixel_format = "gray" if self.spec.grey else "rgb24"
        try:
            if layout != self._layout:
                self._graph = self._build_graph(frame, "rgb48le" if hdr else pixel_format)
                self._layout = layout
            self._graph.vpush(picture)
            pixels: NDArray[Any] = self._graph.vpull().to_ndarray()
            if hdr:
                mapper = tone_mapper(picture.color_trc, self.spec.resize, pixel_format)
                pixels = mapper.to_standard_range(av.VideoFrame.from_ndarray(pixels, "rgb48le"))
        except av.FFmpegError as error:
            self._memory.expect(picture.width * picture.height)
            self._memory.check(error)
            raise NotVideoError(f"the pictures cannot be converted: {error.strerror}") from None
        return self._orientation.apply(pixels.reshape(*pixels.shape[:2], -1))

    def _begin(self, frame: Frame) -> None:
        self._orientation = Orientation.of(frame.picture)
        self._first_size = width, height = self._orientation.display_size(frame)
        crop = self._crop
        if crop and (crop.x + crop.width > width or crop.y + crop.height > height):
            raise OptionError(f"crop {crop} reaches outside the {width}x{height} picture")
        self.region = self._region_in(self._first_size)

    def _region_in(self, size: tuple[int, int]) -> Box:
        # The crop is given for the first picture and follows a change of size.
        box = rescale(self._crop, self._first_size, size) if self._crop else Box(0, 0, *size)
        return centre_crop(box, self.spec.aspect)

    def _build_graph(self, frame: Frame, pixel_format: str) -> av.filter.Graph:
        picture, side = frame.picture, self.spec.resize
        display = self._orientation.display_size(frame)
        # One field has no combing, needs no later frame, and is detail enough for a small square.
        one_field = picture.interlaced_frame and picture.height > 1
        stored = picture.width, picture.height // 2 if one_field else picture.height
        box = self._orientation.to_stored(self._region_in(display), display, stored)
        graph = av.filter.Graph()
        graph.threads = 1
        source = (
            f"video_size={picture.width}x{picture.height}:pix_fmt={picture.format.name}"
            f":time_base=1/1000:colorspace={picture.colorspace}:range={picture.color_range}"
        )
        graph.link_nodes(
            graph.add("buffer", source),
            graph.add("field" if one_field else "null"),
            graph.add("crop", f"{box.width}:{box.height}:{box.x}:{box.y}:exact=1"),
            # The scaler refuses the reserved colour tags that some cameras write.
            graph.add("setparams", "color_trc=unknown:color_primaries=unknown"),
            graph.add("scale", f"{side}:{side}:flags=bilinear+accurate_rnd+full_chroma_int"),
            graph.add("format", pixel_format),
            graph.add("buffersink"),
        ).configure()
        return graph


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
