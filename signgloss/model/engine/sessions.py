"""A model's ONNX graphs, loaded on a device."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from signgloss.errors import DeviceError, ModelError, OptionError
from signgloss.machine import trim_heap, usable_cores
from signgloss.model.engine.probe import (
    FRAMES,
    SEQUENCE_FRAMES,
    Trial,
    read_probe,
)
from signgloss.model.engine.runtime import Device, Graph, Hardware, has_cuda_build
from signgloss.model.folder import (
    INT8_SEQUENCE,
    NOVELTY,
    SEQUENCE,
    ModelFolder,
    Precision,
    encoder_file,
)
from signgloss.model.search.beam import Floats
from signgloss.model.search.timing import steps_in


class Sessions:
    """Safe to share between threads. Its threads and memory go with the last reference to it.

    Each core encodes its own few frames. That keeps activations in cache, has no threads waiting
    on each other between layers, and lets the caller decode video meanwhile.
    A GPU is fed longer chunks by one thread, while the caller decodes likewise.
    """

    def __init__(
        self,
        folder: ModelFolder,
        device: Device,
        precision: Precision | None,
        shapes: Sequence[int] = (),
    ) -> None:
        """`shapes` are the lengths that chunks are padded to. Without them, only CUDA pads."""
        if device not in get_args(Device):
            raise OptionError(f"device is auto, cpu or cuda, not {device!r}")
        if precision and not folder.has(precision):
            raise ModelError(f"{folder.id.name} has no {precision} frame encoder")
        self._folder, self._probe = folder, read_probe(folder)
        self.card = folder.card
        # int8 graphs are made for CPUs, so `auto` leaves them there.
        suits_cuda = (precision or folder.cuda_precision) != "int8"
        if device == "cuda" or (device == "auto" and suits_cuda and has_cuda_build()):
            try:
                self._load("cuda", precision or folder.cuda_precision, shapes or CUDA_SHAPES)
                return
            except DeviceError as error:
                if device == "cuda":
                    raise
                logging.getLogger("signgloss").warning("running on the CPU. %s", str(error))
        self._load("cpu", precision or folder.card.cpu_precision, shapes)

    def _load(self, device: Hardware, precision: Precision, shapes: Sequence[int]) -> None:
        self.device, self.precision, self._shapes = device, precision, shapes
        self.chunk_frames = max(shapes, default=3)
        self.workers = 1 if device == "cuda" else usable_cores()
        folder = self._folder
        path = folder.verified(encoder_file(precision))
        open_encoder = partial(Graph, path, device, channels_last=precision == "fp16")
        first = open_encoder()
        self._encoder: Encoder = first
        self._blank_input = first.blank_input()
        if shapes:
            # A CUDA convolution keeps the plan for its last shape only, so each has its own graph.
            graphs = {shapes[0]: first} | {frames: open_encoder() for frames in shapes[1:]}
            self._encoder = partial(encode_padded, graphs)
        in_int8 = (device, precision) == ("cpu", "int8") and INT8_SEQUENCE in folder.card.checksums
        self._sequence_file = INT8_SEQUENCE if in_int8 else SEQUENCE
        # It runs after a video's last frame, when the encoder's cores are idle.
        threads = min(2, self.workers)
        self._sequence = Graph(folder.verified(self._sequence_file), device, threads=threads)
        self.width = self._sequence.input_width
        # One small matrix product is not worth a trip to the GPU.
        checks_novelty = folder.card.most_novelty is not None
        self._novelty = Graph(folder.verified(NOVELTY), "cpu") if checks_novelty else None
        self._pool = ThreadPoolExecutor(self.workers, thread_name_prefix="signgloss-encoder")
        self.check()
        trim_heap()  # Loading leaves gaps about as large as the weights.

    def __del__(self) -> None:
        vars(self).clear()  # The graphs must be gone before their memory can be given back.
        trim_heap()

    def check(self) -> None:
        """Run every graph and chunk shape once. A wrong or failed one raises `DeviceError`."""
        folder, width = self._folder, self.width
        encoder = encoder_file(self.precision)
        trial = self._probe.get(encoder) or Trial(encoder, self._blank_input)
        for frames in self._shapes or [FRAMES]:
            trial.repeated(frames).run(self._encode_now, (frames, width), self.device)

        features = np.ones((SEQUENCE_FRAMES, width), np.float32)
        trial = self._probe.get(self._sequence_file) or Trial(self._sequence_file, features)
        shape = (steps_in(len(trial.given)), len(folder.glosses) + 1)
        trial.run(self._sequence, shape, self.device)
        if self._novelty:
            trial = self._probe.get(NOVELTY) or Trial(NOVELTY, features)
            trial.run(self._novelty, (len(trial.given),), "cpu")

    def encode(self, inputs: NDArray[Any]) -> Future[Floats]:
        """A front end's inputs to (frames, features), in the background."""
        return self._pool.submit(self._encoder, inputs)

    def _encode_now(self, inputs: NDArray[Any]) -> Floats:
        # On a worker, because CUDA sets up its libraries for each thread.
        return self.encode(inputs).result()

    def log_probs(self, features: Floats) -> Floats:
        """One clip's (frames, features) to (steps, classes).

        Never padded: the backward LSTM would read the padding first.
        """
        return self._sequence(features)

    def distances(self, features: Floats) -> list[float]:
        """How far each frame is from the training frames; nothing if the model cannot tell."""
        return self._novelty(features).tolist() if self._novelty else []


Encoder = Callable[[NDArray[Any]], Floats]

# The longest is the usual chunk. The others save work at the end of a video.
CUDA_SHAPES = (8, 16, 32)


def encode_padded(encoders: Mapping[int, Encoder], inputs: NDArray[Any]) -> Floats:
    """Each encoder is given exactly its number of frames. No frame affects another's features."""
    longest, features = max(encoders), []
    for start in range(0, len(inputs), longest):
        chunk = inputs[start : start + longest]
        frames = min(shape for shape in encoders if shape >= len(chunk))
        padded = np.pad(chunk, [(0, frames - len(chunk)), *[(0, 0)] * (chunk.ndim - 1)])
        features.append(encoders[frames](padded)[: len(chunk)])
    return np.concatenate(features)
