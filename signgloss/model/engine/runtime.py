"""Getting hold of ONNX Runtime, and of the device that was asked for."""

import os
import re
import sys
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from signgloss.errors import DeviceError, ModelError
from signgloss.model.search.beam import Floats

Device = Literal["auto", "cpu", "cuda"]
Hardware = Literal["cpu", "cuda"]

_CUDA = "CUDAExecutionProvider"
# onnxruntime-gpu has kernels for these cards alone, and no PTX to compile for others.
_CUDA_NEEDS = (
    "an NVIDIA card of compute capability 7.5 to 9.0 or 12.0 (such as T4, A100, L4, H100 or "
    "RTX 20 to 50; not V100, GTX 10 or B200), driver 580 or later, CUDA 13 and cuDNN 9"
)
_NO_CUDA = f"CUDA cannot be used: it needs {_CUDA_NEEDS}"
# The layers that do the work. Arithmetic on shapes is always left on the CPU.
_HEAVY = {"Conv", "Gemm", "LSTM", "MatMul"}
# How ONNX Runtime's arena, C++, CUDA, cuBLAS and cuDNN say that an allocation failed.
_NO_MEMORY = re.compile(
    r"failed to allocate|available memory of|bad.alloc|out of memory|alloc(ation)?_failed", re.I
)


class DeviceMemoryError(DeviceError, MemoryError):
    """The device works, but has no memory to spare."""


class Graph:
    """A graph with one input and one output, as a function."""

    def __init__(
        self,
        graph: Path | bytes,
        device: Hardware,
        *,
        threads: int = 1,
        simulate_int8: bool = False,
        channels_last: bool = False,
    ) -> None:
        """A session keeps the bytes that it is given, so a large graph is better given by path."""
        self._session = open_session(
            graph, device, threads=threads, simulate_int8=simulate_int8, channels_last=channels_last
        )
        self._device = device
        # A card without kernels can open a session, and fail only when it first runs.
        self._advice = f". CUDA needs {_CUDA_NEEDS}" if device == "cuda" else ""
        source = self._session.get_inputs()[0]
        self._input: str = source.name
        self.input_width: int = source.shape[-1]

    def blank_input(self) -> NDArray[Any]:
        """Zeros for one frame."""
        source = self._session.get_inputs()[0]
        return np.zeros((1, *source.shape[1:]), np.uint8 if "uint8" in source.type else np.float32)

    def __call__(self, value: NDArray[Any]) -> Floats:
        try:
            result: Floats = self._session.run(None, {self._input: value})[0]
        except Exception as error:  # ONNX Runtime's errors share no base class.
            cause = f"{str(error).strip()}{self._advice}"
            short = isinstance(error, MemoryError) or _NO_MEMORY.search(str(error))
            failure = DeviceMemoryError if short else DeviceError
            raise failure(f"ONNX Runtime failed on {self._device}: {cause}") from None
        self._advice = ""
        if not np.isfinite(result).all():
            raise DeviceError(f"the model's output on {self._device} is not finite")
        return result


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


def open_session(
    graph: Path | bytes,
    device: Hardware,
    *,
    threads: int = 1,
    simulate_int8: bool = False,
    channels_last: bool = False,
) -> Any:
    """A session that is on `device` and stays there.

    Simulated int8 is fp32 arithmetic on the rounded values. CUDA has no other way to run it.
    `channels_last` is the layout that a GPU's tensor cores want for fp16 convolutions.
    """
    runtime = import_runtime()
    if isinstance(graph, Path) and os.fsencode(graph) != str(graph).encode(errors="replace"):
        graph = graph.read_bytes()  # ONNX Runtime takes only paths in UTF-8.
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    # A thread that spins while it waits takes a core from other requests.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    if simulate_int8 or device == "cuda":
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    if device == "cuda":
        return _open_on_cuda(runtime, graph, options, channels_last)
    try:
        return runtime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=0)
    except Exception as error:
        raise ModelError(f"ONNX Runtime cannot load the model: {error}") from None


def _open_on_cuda(runtime: Any, graph: Path | bytes, options: Any, channels_last: bool) -> Any:
    if not has_cuda_build():
        raise DeviceError("CUDA needs onnxruntime-gpu; install signgloss with [gpu], not [cpu]")
    _load_cuda_libraries()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    # TF32 would round what we report as fp32 to the ten bits of fp16.
    settings = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}
    providers = [(_CUDA, settings | {"prefer_nhwc": str(int(channels_last))})]
    try:
        # With fallback, a failure here or in any later run would move the session to the CPU.
        session = runtime.InferenceSession(graph, options, providers, enable_fallback=0)
    except Exception as error:
        raise DeviceError(f"{_NO_CUDA}. ONNX Runtime says: {str(error).strip()}") from None
    # Even so, missing libraries are only logged, and a layer without a kernel is not even that.
    if _CUDA not in session.get_providers():
        raise DeviceError(
            f"{_NO_CUDA}. [gpu] installs the last two; to see the others, run "
            "`nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv`"
        )
    parts = session.get_provider_graph_assignment_info()
    elsewhere = {node.op_type for p in parts if p.ep_name != _CUDA for node in p.get_nodes()}
    if heavy := sorted(elsewhere & _HEAVY):
        raise DeviceError(f"CUDA cannot be used: it would leave {', '.join(heavy)} on the CPU")
    return session


@cache
def _load_cuda_libraries() -> None:
    with redirect_stdout(sys.stderr):  # It prints its failures where our results go.
        import_runtime().preload_dlls()


def has_cuda_build() -> bool:
    return _CUDA in import_runtime().get_available_providers()
