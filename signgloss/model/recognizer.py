"""Recognition in this process."""

import os
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from signgloss.machine import in_background
from signgloss.model.candidates import LiveCandidates, RecordingCandidates
from signgloss.model.engine.runtime import Device
from signgloss.model.engine.sessions import Sessions
from signgloss.model.features import FrontEnd, stop_if
from signgloss.model.features.cascade import EVERY_FRAME
from signgloss.model.features.hands import Hands
from signgloss.model.features.pictures import Pictures
from signgloss.model.folder import DEFAULT_MODEL, ModelFolder, Precision
from signgloss.model.meter import Meter
from signgloss.model.recognition import recognize
from signgloss.model.transcripts import new_live, new_recording
from signgloss.options import Options, StreamOptions
from signgloss.results import ModelId, ModelInfo, Result, Update
from signgloss.video import Frame, InputSpec, Sampler, Source, decode
from signgloss.video.limits import Limits
from signgloss.video.stream import Picture, decode_stream

_FRAMES_AHEAD, _LARGE_FRAME_BYTES = 2, 200_000


class Recognizer:
    """A loaded model: a model folder or a built-in name. Threads can share one."""

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: Device = "auto",
        precision: Precision | None = None,
        limits: Limits | None = None,
        name: str | None = None,
    ) -> None:
        self._folder = folder = ModelFolder(model)
        if name:
            folder.id = ModelId(name=name, version=folder.id.version)
        self._limits = limits or Limits()
        self._sessions = Sessions(folder, device, precision)
        self._front_end = _open_front_end(folder, self._sessions)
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
            finds_signer=folder.card.framing is not None,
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
        **keywords: Any,
    ) -> Result:
        """Recognise a path (a file or a folder of frames), a file object or bytes.

        The keywords are the fields of `Options`. Setting `cancel` from another thread raises
        `concurrent.futures.CancelledError` here.
        """
        options, folder, meter = Options.checked(**keywords), self._folder, meter or Meter()
        recording = new_recording(folder, options)
        sampler = Sampler(folder.card.input.fps, options, self._limits)
        with (
            closing(decode(video, options, sampler.fps, self._limits, sampler.needs)) as decoded,
            closing(_read_ahead(_sampled(decoded, sampler, cancel))) as sampled,
        ):
            frames = _metered(sampled, meter)
            features = self._front_end.features(frames, options, meter, cancel)
            *_, whole = recognize(features, recording)
        return RecordingCandidates(folder, sampler, features).result(whole.ranking)

    def stream(
        self,
        frames: Iterable[tuple[float, Picture]],
        *,
        cancel: threading.Event | None = None,
        meter: Meter | None = None,
        **keywords: Any,
    ) -> Generator[Update]:
        """Recognise (seconds, picture) pairs as they come. The last update is marked `done`."""
        options = StreamOptions.checked(**keywords).model_copy(update={"cascade": False})
        folder, meter = self._folder, meter or Meter()
        transcript = new_live(folder, options)
        sampler = Sampler(folder.card.input.fps, options, self._limits)
        decoded = self._limits.checked(decode_stream(frames, sampler.fps, self._limits))
        sampled = _metered(_sampled(decoded, sampler, cancel), meter)
        features = self._front_end.features(sampled, options, meter, cancel)
        candidates = LiveCandidates(folder, sampler, features)
        for live in recognize(features, transcript):
            yield candidates.update(live)


def _open_front_end(folder: ModelFolder, sessions: Sessions) -> FrontEnd:
    if isinstance(spec := folder.card.input, InputSpec):
        return Pictures(sessions, spec, folder.card.cascade, folder.card.framing)
    return Hands(sessions, folder)


def _sampled(
    decoded: Iterable[Frame], sampler: Sampler, cancel: threading.Event | None
) -> Iterator[Frame]:
    """The frames at the model's rate. Few decoded ones can be many of those, and the reverse."""

    def until_cancelled(frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            stop_if(cancel)
            yield frame

    return until_cancelled(sampler.sample(until_cancelled(decoded)))


def _read_ahead(frames: Iterator[Frame]) -> Generator[Frame]:
    """Large frames are decoded while earlier ones are looked at. Small ones would lose by it."""
    yield (first := next(frames))
    yield from in_background(frames, _FRAMES_AHEAD) if first.bytes > _LARGE_FRAME_BYTES else frames


def _metered(frames: Iterable[Frame], meter: Meter) -> Iterator[Frame]:
    for frame in frames:
        meter.lap("decode")
        meter.frames += 1
        yield frame
