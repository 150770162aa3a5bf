"""Getting hold of ONNX Runtime, and of the device that was asked for."""

import os
import sys
from contextlib import redirect_stdout
from importlib.metadata import distributions
from typing import Any, Literal

from signgloss.model.errors import DeviceError, ModelError

Device = Literal["auto", "cpu", "cuda"]

_CUDA = "CUDAExecutionProvider"


def import_runtime() -> Any:
    """Every import of ONNX Runtime goes through here: telemetry must be off beforehand."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    install = "install signgloss with the [cpu] extra, or [gpu] for an NVIDIA card"
    if all(any(distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
        raise DeviceError(
            "onnxruntime and onnxruntime-gpu overwrite each other; run "
            f"`pip uninstall onnxruntime onnxruntime-gpu`, then {install}"
        )
    try:
        import onnxruntime
    except ImportError as error:
        raise DeviceError(f"ONNX Runtime cannot be imported ({error}); {install}") from None
    return onnxruntime


def open_session(graph: bytes, device: Literal["cpu", "cuda"]) -> Any:
    """A single-threaded session that is on `device` and stays there."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if device == "cpu":
        try:
            return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"ONNX Runtime cannot load the model: {error}") from None

    if _CUDA not in runtime.get_available_providers():
        raise DeviceError("CUDA needs onnxruntime-gpu; install signgloss with [gpu], not [cpu]")
    with redirect_stdout(sys.stderr):  # It prints its failures where our results go.
        runtime.preload_dlls()
    providers = [(_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"})]
    try:
        session = runtime.InferenceSession(graph, options, providers, enable_fallback=0)
    except Exception as error:
        raise DeviceError(f"CUDA cannot be used: {error}") from None
    if _CUDA not in session.get_providers():
        raise DeviceError("CUDA cannot be used: it needs an NVIDIA card, CUDA 13 and cuDNN 9")
    return session


def has_cuda_build() -> bool:
    return _CUDA in import_runtime().get_available_providers()
