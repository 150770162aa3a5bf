"""All of the GPU path that can run without a GPU: fp16, chunk shapes, the probe, the failures."""

import gc
import io
import json
import shutil
import threading
import weakref
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest
from support import MODELS, SAMPLE, run

from signgloss import DeviceError, ModelError
from signgloss.model.engine import runtime
from signgloss.model.engine.probe import deviation, pack, read_probe
from signgloss.model.engine.runtime import Graph, has_cuda_build, import_runtime
from signgloss.model.engine.sessions import CUDA_SHAPES, Sessions, encode_padded
from signgloss.model.features.pictures import Pictures
from signgloss.model.folder import PROBE, ModelFolder, checksum
from signgloss.model.meter import Meter
from signgloss.options import Options
from signgloss.training.data import pictures
from signgloss.video import Frame

MODEL = "isl-emergency"
INT8 = "encoder.int8.onnx"
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def changed(tmp_path, files):
    """The model with other files, or without those that are None, and checksums to match."""
    folder = shutil.copytree(MODELS / MODEL, tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    for name, content in files.items():
        if content is None:
            del card["checksums"][name]
        else:
            (folder / name).write_bytes(content)
            card["checksums"][name] = checksum(content)
    (folder / "model.json").write_text(json.dumps(card))
    return ModelFolder(folder)


def posing_as(tmp_path, *precisions):
    """The model with its int8 encoder and probe under other names too."""
    folder, names = ModelFolder(MODEL), [f"encoder.{each}.onnx" for each in precisions]
    probe = read_probe(folder)
    trials = [*probe.values(), *(replace(probe[INT8], graph=name) for name in names)]
    return changed(tmp_path, dict.fromkeys(names, folder.read(INT8)) | {PROBE: pack(trials)})


def noise(frames):
    return np.random.default_rng(0).integers(0, 256, (frames, 112, 112, 1), np.uint8)


@pytest.fixture
def gpu(monkeypatch):
    """A CUDA provider that is really the CPU's, and has whichever fault the test gives it."""
    onnxruntime = import_runtime()
    state = SimpleNamespace(
        provider=CUDA, on_cpu=["Shape"], start=lambda _: None, spoil=lambda out: out, opened=[]
    )

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, **keywords):
            super().__init__(graph, options, [CPU], **keywords)
            self.on_cuda, self.lengths, self.keywords = providers != [CPU], set(), keywords
            if self.on_cuda:
                state.start(self)
                state.opened.append(self)

        def get_providers(self):
            return [state.provider]

        def get_provider_graph_assignment_info(self):
            parts = super().get_provider_graph_assignment_info()
            return [
                SimpleNamespace(
                    ep_name=CPU if part.get_nodes()[0].op_type in state.on_cpu else CUDA,
                    get_nodes=part.get_nodes,
                )
                for part in parts
            ]

        def run(self, names, feed):
            self.lengths |= {len(feed["pictures"])} if "pictures" in feed else set()
            (output,) = super().run(names, feed)
            return [state.spoil(output) if self.on_cuda else output]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(runtime, "_load_cuda_libraries", lambda: None)
    monkeypatch.setattr("signgloss.model.engine.sessions.CUDA_SHAPES", (2, 4))
    return state


def test_padded_chunks_give_the_features_of_unpadded_ones():
    folder = ModelFolder(MODEL)
    plain, padded = Sessions(folder, "cpu", None), Sessions(folder, "cpu", None, CUDA_SHAPES)
    assert padded.chunk_frames == 32
    expected = plain.encode(noise(41)).result()
    for frames in (1, 8, 9, 31, 32, 41):
        assert np.array_equal(padded.encode(noise(41)[:frames]).result(), expected[:frames])


def test_a_chunk_takes_the_least_shape_that_holds_it():
    encoders = {n: lambda chunk, n=n: np.tile([n, len(chunk)], (len(chunk), 1)) for n in (2, 4)}
    assert encode_padded(encoders, noise(5)).tolist() == [[4, 4]] * 4 + [[2, 2]]
    assert encode_padded(encoders, noise(3)).tolist() == [[4, 4]] * 3


@pytest.mark.parametrize(
    ("extra", "device", "asked", "used"),
    [
        (["fp32", "fp16"], "auto", None, ("cuda", "fp16")),
        (["fp32", "fp16"], "cuda", "fp32", ("cuda", "fp32")),
        (["fp32", "fp16"], "auto", "int8", ("cpu", "int8")),
        (["fp32", "fp16"], "cpu", None, ("cpu", "int8")),
        (["fp32"], "auto", None, ("cuda", "fp32")),
        ([], "auto", None, ("cpu", "int8")),
        ([], "cuda", None, ("cuda", "int8")),
    ],
)
def test_each_device_takes_its_precision(gpu, tmp_path, extra, device, asked, used):
    sessions = Sessions(posing_as(tmp_path, *extra), device, asked)
    assert (sessions.device, sessions.precision) == used
    assert bool(gpu.opened) == (sessions.device == "cuda")


def test_on_cuda_each_shape_is_warm_in_its_own_session_which_cannot_fall_back(gpu):
    sessions = Sessions(ModelFolder(MODEL), "cuda", None)
    assert [session.lengths for session in gpu.opened] == [{2}, {4}, set()]
    for frames in (1, 3, 5):
        sessions.encode(noise(frames)).result()
    assert [session.lengths for session in gpu.opened] == [{2}, {4}, set()]
    assert all(session.keywords == {"enable_fallback": 0} for session in gpu.opened)


def test_pictures_are_taken_in_while_the_gpu_is_busy(gpu):
    folder, release = ModelFolder(MODEL), threading.Event()
    front_end = Pictures(Sessions(folder, "cuda", None), folder.card.input, None, None)
    shown = noise(9).repeat(3, axis=3)
    frames = [Frame(av.VideoFrame.from_ndarray(each), at, 1) for at, each in enumerate(shown)]
    features = front_end.features(frames, Options(), meter := Meter())
    gpu.spoil = lambda out: out if release.wait(10) else out * np.nan
    assert list(features)[-1] == 9
    assert meter.encoded == 8
    release.set()
    assert len(features.of(list(range(9)))) == meter.encoded == 9


def crash(_):
    raise RuntimeError("CUDA failure 700")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"provider": CPU}, "nvidia-smi"),
        ({"on_cpu": ["LSTM"]}, "leave LSTM on the CPU"),
        ({"spoil": crash}, "failure 700"),
        ({"spoil": lambda out: out * np.nan}, "not finite"),
        ({"spoil": lambda out: out.clip(max=out.max() / 4)}, "from the exported one"),
        ({"spoil": lambda out: out[[*range(len(out) - 1), 0]]}, "from the exported one"),
    ],
)
def test_a_faulty_gpu_is_an_error_and_under_auto_a_warning(gpu, tmp_path, caplog, fault, cause):
    vars(gpu).update(fault)
    folder = posing_as(tmp_path, "fp16")
    with pytest.raises(DeviceError, match=cause):
        Sessions(folder, "cuda", None)
    sessions = Sessions(folder, "auto", None)
    assert (sessions.device, sessions.precision, sessions.chunk_frames) == ("cpu", "int8", 3)
    assert "running on the CPU" in caplog.text
    assert cause in caplog.text


@pytest.mark.parametrize("fault", [{"provider": CPU}, {"start": crash}, {"spoil": crash}])
def test_a_gpu_that_never_works_is_told_which_cards_and_drivers_do(gpu, fault):
    vars(gpu).update(fault)
    with pytest.raises(DeviceError, match=r"capability 7\.5 to 9\.0 or 12\.0 .* driver 580"):
        Sessions(ModelFolder(MODEL), "cuda", None)


def test_a_card_that_has_worked_is_not_blamed(gpu):
    sessions = Sessions(ModelFolder(MODEL), "cuda", None)
    gpu.spoil = crash
    with pytest.raises(DeviceError, match=r"failure 700$"):
        sessions.encode(noise(2)).result()


def test_check_tells_a_failed_call_from_a_failed_device(gpu):
    sessions = Sessions(ModelFolder(MODEL), "cuda", None)
    wrong = np.zeros((1, 3, 3, 2), np.uint8)
    for call in (lambda x: sessions.encode(x).result(), sessions.log_probs, sessions.distances):
        with pytest.raises(DeviceError, match="ONNX Runtime failed"):
            call(wrong)
    sessions.check()
    gpu.spoil = crash
    with pytest.raises(DeviceError, match="failure 700"):
        sessions.check()


@pytest.mark.parametrize("name", [INT8, "sequence.onnx", "novelty.onnx"])
def test_the_probe_refuses_one_layer_of_wrong_weights(tmp_path, name):
    import onnx

    graph = onnx.load_from_string(ModelFolder(MODEL).read(name))
    largest = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    largest.raw_data = np.flip(onnx.numpy_helper.to_array(largest)).tobytes()
    folder = changed(tmp_path, {name: graph.SerializeToString()})
    with pytest.raises(DeviceError, match=f"{name} fails its check on cpu"):
        Sessions(folder, "cpu", None)


def test_the_probe_is_small_and_holds_no_footage():
    folder = ModelFolder(MODEL)
    assert len(folder.read(PROBE)) < 50_000
    probe = read_probe(folder)
    assert np.array_equal(probe[INT8].given, pictures.Pictures(folder.card.input).made_up())
    assert np.array_equal(probe["sequence.onnx"].given[:4], probe[INT8].expected)


def test_a_pickle_in_the_probe_is_refused(tmp_path):
    np.savez(content := io.BytesIO(), **{"sequence.onnx/given": np.array([{}])})
    with pytest.raises(ModelError, match=r"probe\.npz .* is damaged"):
        Sessions(changed(tmp_path, {PROBE: content.getvalue()}), "cpu", None)


def test_a_model_without_a_probe_loads_and_its_classes_are_still_checked(tmp_path):
    assert Sessions(changed(tmp_path / "a", {PROBE: None}), "cpu", None).precision == "int8"
    with pytest.raises(DeviceError, match=r"shape \(4, 9\), not \(4, 3\)"):
        Sessions(changed(tmp_path / "b", {PROBE: None, "vocabulary.txt": b"A\nB\n"}), "cpu", None)


def test_the_last_reference_takes_the_threads_and_graphs_with_it():
    before = set(threading.enumerate())
    gc.disable()
    try:
        sessions = Sessions(ModelFolder(MODEL), "cpu", None)
        with pytest.raises(DeviceError):
            sessions.encode(noise(1)[0]).result()
        threads = set(threading.enumerate()) - before
        held = [weakref.ref(each) for each in (sessions, sessions._encoder, sessions._sequence)]
        del sessions
        for thread in threads:
            thread.join(10)
        assert threads
        assert not any(thread.is_alive() for thread in threads)
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()


def scaling_encoder(tmp_path, *gains):
    """A frame encoder that multiplies the normalised pixels by each gain in turn."""
    import torch
    from support import tiny_recipe

    from signgloss.training.export.graphs import export_encoder
    from signgloss.training.network import SpatialEncoder

    layers = [torch.nn.Conv2d(3, 3, 1, groups=3, bias=False) for _ in gains]
    for layer, gain in zip(layers, gains, strict=True):
        torch.nn.init.constant_(layer.weight, gain)
    encoder = SpatialEncoder(tiny_recipe().model)
    encoder.backbone = torch.nn.Sequential(*layers, torch.nn.Flatten())
    export_encoder(encoder, torch.from_numpy(noise(2)), tmp_path / "fp32.onnx")
    return (tmp_path / "fp32.onnx").read_bytes()


def test_fp16_rounds_a_pixel_only_after_normalising_it(tmp_path):
    from signgloss.training.export.precisions import halve

    fp32 = scaling_encoder(tmp_path, 2)
    half, exact = halve(fp32, noise(2)), Graph(fp32, "cpu")(noise(2))
    assert np.array_equal(Graph(half.stand_in, "cpu")(noise(2)), exact.astype(np.float16))
    features = Graph(half.graph, "cpu")(noise(2))
    assert features.dtype == np.float32
    assert deviation(features, exact) < 1e-3


def test_an_overflow_between_fp16_layers_is_caught_on_a_cpu(tmp_path):
    from signgloss.training.export.precisions import halve

    with pytest.raises(DeviceError, match="not finite"):
        halve(scaling_encoder(tmp_path, 1000, 1000, 0.001), noise(2))


def test_features_that_vanish_in_fp16_are_caught_on_a_cpu(tmp_path):
    from signgloss import TrainingError
    from signgloss.training.export.precisions import halve

    with pytest.raises(TrainingError, match="from those of fp32"):
        halve(scaling_encoder(tmp_path, 1e-4, 1e-4, 1e4, 1e4), noise(2))


def test_onnxruntime_gpu_without_a_gpu_refuses_cuda_and_warns_under_auto(tmp_path):
    if not has_cuda_build() or shutil.which("nvidia-smi"):
        pytest.skip("needs onnxruntime-gpu on a machine with no GPU")
    posing_as(tmp_path, "fp16")
    command = ["recognize", SAMPLE, "--model", tmp_path / "model", "--format", "json"]
    refused = run(*command, "--device", "cuda", status=1)
    assert "CUDA cannot be used" in refused.stderr
    assert refused.stdout == ""
    warned = run(*command, "--device", "auto")
    assert "running on the CPU. CUDA cannot be used" in warned.stderr
    assert warned.stdout == run(*command, "--device", "cpu").stdout
