"""Recognition in this process."""

import os
import threading
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Unpack

from signgloss.model.cascade import EVERY_FRAME, Cascade
from signgloss.model.folder import DEFAULT_MODEL, ModelFolder, Precision
from signgloss.model.live import Live
from signgloss.model.meter import Meter
from signgloss.model.options import Keywords, Options, StreamOptions
from signgloss.model.recognition import Recognition
from signgloss.model.result import ModelId, ModelInfo, Result, Update
from signgloss.model.runtime import Device
from signgloss.model.sessions import Sessions
from signgloss.model.video import Sampler, Source, decode
from signgloss.model.video.limits import USUAL_LIMITS, Limits
from signgloss.model.video.stream import Picture, decode_stream
from signgloss.model.watching import Watching


class Recognizer:
    """A loaded model: a model folder or a built-in name. Threads can share one."""

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: Device = "auto",
        precision: Precision | None = None,
        limits: Limits = USUAL_LIMITS,
        name: str | None = None,
    ) -> None:
        self._folder = folder = ModelFolder(model)
        if name:
            folder.id = ModelId(name=name, version=folder.id.version)
        self._limits = limits
        self._sessions = Sessions(folder, device, precision)
        self.info = ModelInfo(
            name=folder.id.name,
            version=folder.id.version,
            description=folder.card.description,
            glosses=folder.glosses,
            input=folder.card.input,
            device=self._sessions.device,
            precision=self._sessions.precision,
            alpha=folder.card.alpha,
            beta=folder.card.beta,
            frames_encoded=(folder.card.cascade or EVERY_FRAME).frames_encoded,
        )

    def check(self) -> None:
        """Raise `DeviceError` unless the device still gives the model's exported outputs."""
        self._sessions.check()

    def recognize(
        self,
        video: Source,
        *,
        cancel: threading.Event | None = None,
        meter: Meter | None = None,
        **keywords: Unpack[Keywords],
    ) -> Result:
        """Recognise a path (a file or a folder of frames), a file object or bytes.

        Setting `cancel` from another thread raises `concurrent.futures.CancelledError` here.
        """
        options = Options.checked(**keywords)
        cascade = self._folder.card.cascade if options.cascade else None
        watching = self._watch(options, cascade or EVERY_FRAME, cancel, meter)
        recognition = Recognition(self._folder, watching, options)
        frames = decode(video, options, self.info.input.fps, self._limits, watching.sampler.needs)
        with closing(frames):
            for frame in frames:
                recognition.feed(frame)
        return recognition.finish()

    def stream(
        self,
        frames: Iterable[tuple[float, Picture]],
        *,
        cancel: threading.Event | None = None,
        meter: Meter | None = None,
        **keywords: Unpack[Keywords],
    ) -> Generator[Update]:
        """Recognise (seconds, picture) pairs as they come. The last update is marked `done`."""
        options = StreamOptions.checked(**keywords)
        live = Live(self._folder, self._watch(options, EVERY_FRAME, cancel, meter), options)
        for frame in self._limits.checked(decode_stream(frames, self.info.input.fps, self._limits)):
            yield from live.feed(frame)
        yield from live.finish()

    def _watch(
        self,
        options: Options,
        cascade: Cascade,
        cancel: threading.Event | None,
        meter: Meter | None,
    ) -> Watching:
        sampler = Sampler(self.info.input, options, self._limits)
        return Watching(self._sessions, sampler, cascade, meter or Meter(), cancel)
