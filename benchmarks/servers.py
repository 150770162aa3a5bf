"""Starting signgloss or one of rivals.py's servers, and sending it a video."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import COMMAND, Served, peak_megabytes, soon

from signgloss.model.folder import ModelFolder
from signgloss.options import Excerpt
from signgloss.training.export.int8.quantiser import prepare, quantise
from signgloss.video import read_pictures

OURS, OPENVINO = "signgloss", "OpenVINO int8"
EVERY_FRAME = {"cascade": False, "find_signer": False}
"""The options under which signgloss encodes just what the rivals do."""


def pictures_of(model, video):
    spec = ModelFolder(model).card.input
    return spec.centre(np.stack(list(read_pictures(video, spec, Excerpt()))))


def write_plain_int8(folder, pictures):
    """For OpenVINO, which is slower with the layers that export rewrites for ONNX Runtime."""
    prepare(folder / "model/encoder.fp32.onnx", plain := folder / "plain.int8.onnx")
    quantise(plain, plain, pictures, whole={})


@contextmanager
def started(kind, folder, video, *options):
    """A server that has answered once, and how long after its start that was."""
    command = [sys.executable, Path(__file__).with_name("rivals.py"), kind, folder]
    if kind == OURS:
        command = [*COMMAND, "serve", folder / "model", "--port", "0", "--device", "cpu", *options]
    began = time.perf_counter()
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            url = Served(soon(lambda: re.search(r"http://[\d.:]+", Path(log.name).read_text()))[0])
            with httpx.Client(base_url=url, timeout=600) as url.http:
                ask(url, video)
                url.process, url.first_answer = process, time.perf_counter() - began
                url.peak_megabytes = partial(peak_megabytes, process.pid)
                yield url
        finally:
            process.terminate()


def ask(url, video, options=EVERY_FRAME):
    answer = url.http.post("/v1/recognize", params=options, content=video.read_bytes())
    return answer.raise_for_status().json()
