"""Other ways to run the same network, each behind the same plain FastAPI handler.

    python benchmarks/rivals.py KIND FOLDER     FOLDER is one that speed.py has built

All read with OpenCV, take the frames and region that signgloss takes, and use its beam search.
"""

import math
import sys
import tempfile
import threading
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool

from signgloss.model.engine.runtime import import_runtime
from signgloss.model.folder import ModelFolder
from signgloss.model.search.beam import beam_search

CHUNK = 4


def read(video, spec):
    capture = cv2.VideoCapture(str(video))
    fps, decoded, taken = capture.get(cv2.CAP_PROP_FPS), 0, 0
    while capture.grab():
        decoded += 1
        if (due := math.ceil(decoded / fps * spec.fps - 0.45) - taken) > 0:
            picture, taken = capture.retrieve()[1], taken + due
            rows, columns = picture.shape[:2]
            height = min(rows, round(columns / spec.aspect))
            width = min(columns, round(rows * spec.aspect))
            region = picture[(rows - height) // 2 :, (columns - width) // 2 :][:height, :width]
            scaled = cv2.resize(region, (spec.resize, spec.resize))
            scaled = cv2.cvtColor(scaled, cv2.COLOR_BGR2GRAY if spec.grey else cv2.COLOR_BGR2RGB)
            yield from [spec.centre(np.atleast_3d(scaled))] * due


def chunks(pictures, size):
    while chunk := list(islice(pictures, size)):
        yield np.stack(chunk)


def pytorch(folder, tuned):
    import torch

    from signgloss.training.runner.run import Run

    network = Run(folder / "run").load_best()
    spatial = network.spatial.to(memory_format=torch.channels_last) if tuned else network.spatial
    mean, scale = (each[:, None, None] for each in (spatial.mean, spatial.scale))

    @torch.inference_mode()
    def log_probs(pictures):
        if tuned:
            features = torch.cat([spatial(torch.from_numpy(c)) for c in chunks(pictures, CHUNK)])
        else:
            clip = torch.from_numpy(np.stack(list(pictures))).permute(0, 3, 1, 2).contiguous()
            features = spatial.backbone((clip - mean) * scale)
        return network.sequence.alone(features).numpy()

    return log_probs


def onnx_runtime(folder):
    encoder, sequence = (
        import_runtime().InferenceSession(folder / "model" / name)
        for name in ("encoder.fp32.onnx", "sequence.onnx")
    )

    def log_probs(pictures):
        features = [encoder.run(None, {"pictures": c})[0] for c in chunks(pictures, CHUNK)]
        return sequence.run(None, {"features": np.concatenate(features)})[0]

    return log_probs


def openvino(folder):
    """At its best: a fixed shape, a stream for each core, and decoding meanwhile."""
    sys.modules["openvino_telemetry"] = None  # It then uses a stub that sends nothing.
    import openvino as ov

    core, spec = ov.Core(), ModelFolder(folder / "model").card.input
    graph = core.read_model(folder / "plain.int8.onnx")
    graph.reshape([1, spec.size, spec.size, spec.channels])
    encoder = core.compile_model(graph, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    sequence, own = core.compile_model(folder / "model/sequence.onnx", "CPU"), threading.local()

    def keep(request, place):
        features, at = place
        features[at] = request.get_output_tensor().data[0].copy()

    def log_probs(pictures):
        if not hasattr(own, "queue"):
            own.queue, own.sequence = (
                ov.AsyncInferQueue(encoder, 6),
                sequence.create_infer_request(),
            )
            own.queue.set_callback(keep)
        features = {}
        for at, picture in enumerate(chunks(pictures, 1)):
            own.queue.start_async(picture, (features, at))
        own.queue.wait_all()
        return own.sequence.infer(np.stack([features[at] for at in sorted(features)]))[0]

    return log_probs


RIVALS = {
    "research code": lambda folder: pytorch(folder, tuned=False),
    "tuned PyTorch": lambda folder: pytorch(folder, tuned=True),
    "ONNX Runtime fp32": onnx_runtime,
    "OpenVINO int8": openvino,
}


def main():
    kind, folder = sys.argv[1], Path(sys.argv[2])
    log_probs, spec, app = RIVALS[kind](folder), ModelFolder(folder / "model").card.input, FastAPI()

    def work(video):
        with tempfile.NamedTemporaryFile() as file:
            file.write(video)
            file.flush()
            steps = log_probs(read(file.name, spec))
        return {"steps": len(steps), "candidates": beam_search(steps)[:5]}

    @app.post("/v1/recognize")
    async def recognize(request: Request):
        return await run_in_threadpool(work, await request.body())

    uvicorn.run(app, port=0, access_log=False)


if __name__ == "__main__":
    main()
