"""Making videos, and running signgloss as users do."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

import signgloss
from signgloss.cli import app
from signgloss.corpus.manifest import read_manifest, read_rows
from signgloss.model.folder import ModelFolder
from signgloss.model.search.language_model import END, START
from signgloss.options import Excerpt
from signgloss.video import InputSpec, read_pictures

SAMPLES = Path(signgloss.__file__).with_name("samples")
SAMPLE, SAMPLE_TEXT = SAMPLES / "wave-clap-rise-drop.mp4", "WAVE CLAP RISE DROP"
MODELS = SAMPLES.with_name("model") / "builtin"
FOOTAGE = ModelFolder("demo").card
TINY = Path(__file__).with_name("tiny.toml")
COMMAND = [sys.executable, "-m", "signgloss"]


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=500, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


class Served(str):
    """A running service's address, with its `process` and `log`."""

    def log(self):
        return self.log_file.read_text()

    def metric(self, name, **labels):
        text = httpx.get(f"{self}/metrics").text
        samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
        return sum(
            s.value for s in samples if s.name == name and s.labels.items() >= labels.items()
        )


@contextmanager
def serving(*arguments, **settings):
    """`settings` are SIGNGLOSS_* variables, in lower case and without the prefix."""
    environment = {f"SIGNGLOSS_{name.upper()}": str(value) for name, value in settings.items()}
    with tempfile.NamedTemporaryFile() as log:
        command = [*COMMAND, "serve", *map(str, arguments), "--port", "0"]
        server = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)

        def address():
            assert server.poll() is None, Path(log.name).read_text()
            return re.search(r"http://127\.0\.0\.1:\d+", Path(log.name).read_text())

        try:
            served = Served(soon(address).group())
            served.process, served.log_file = server, Path(log.name)
            yield served
        finally:
            server.terminate()
            server.wait(30)
        assert "Traceback" not in served.log()


def peak_megabytes(pid):
    """On Linux. It is 0 for a process that has just ended."""
    _, _, peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(peak.split()[0]) >> 10 if peak else 0


def example(page, language):
    """The first block in this language on a page of the manual."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.search(rf"```{language}\n(.*?)```", text, re.S)[1]


@contextmanager
def nginx(folder, *replicas):
    """Set up as the manual says, which puts the service under a prefix."""
    if not shutil.which("nginx"):
        pytest.skip("needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    servers = "".join(f"server {url.removeprefix('http://')};" for url in replicas)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    location = example("deploy.md", "nginx").replace("127.0.0.1:8000", "replicas")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {scratch} upstream replicas {{ {servers} }}"
        f"server {{ listen {address}; {location} }} }}"
    )
    proxy = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"])

    def ready():
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://{address}/signs/readyz").is_success

    try:
        soon(ready)
        yield f"http://{address}/signs"
    finally:
        proxy.terminate()
        proxy.wait(10)


def soon(condition):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def post(url, query="model=demo", **request):
    return httpx.post(f"{url}/v1/recognize?{query}", **{"timeout": 120, **request})


def slow_video(folder, seconds):
    """Three frames far apart: a small file that is much work."""
    return write_video(folder / "slow.mkv", counting(3), times=[0, 0.1, seconds]).read_bytes()


def changed_demo(folder, **fields):
    """A copy of the demo model, of another version. `fields` go into its card."""
    shutil.copytree(MODELS / "demo", folder)
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"description": folder.name} | fields))
    return folder


def write_video(
    path, pictures, fps=10, *, codec="libx264", pix_fmt="yuv420p", times=None, tune=None, **mux
):
    """Encode RGB arrays or frames. `tune` may change the stream before the first of them."""
    with av.open(path, "w", options=mux) as container:
        options = {"crf": "16"} if codec.startswith("lib") else {}
        options |= {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, fps, options)
        time_base = Fraction(1, 1000) if times else 1 / Fraction(fps)
        for index, picture in enumerate(pictures):
            frame = picture
            if isinstance(picture, np.ndarray):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            if not index:
                context = stream.codec_context
                context.width, context.height, context.pix_fmt = frame.width, frame.height, pix_fmt
                context.time_base = time_base
                if tune:
                    tune(stream)
            frame.pts = round(1000 * times[index]) if times else index
            frame.time_base = time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_hlg(path, pictures, fps=10):
    """Standard-range pictures as 10-bit HLG, with white at 75% signal (ITU-R BT.2408)."""
    to_bt2020 = np.array(
        [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    )

    def convert(picture):
        shown = (picture / 255) ** 2.4 @ to_bt2020.T * 0.203
        luminance = shown @ [0.2627, 0.678, 0.0593]
        scene = shown * np.maximum(luminance, 1e-9)[..., None] ** (-0.2 / 1.2)
        upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
        frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le")
        return frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")

    def tag(stream):
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = 18, 9, 9

    frames = map(convert, pictures)
    return write_video(path, frames, fps, codec="libx265", pix_fmt="yuv420p10le", tune=tag)


def pictures_of(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def write_frames(folder, pictures, suffix="png"):
    from PIL import Image

    folder.mkdir()
    for index, picture in enumerate(pictures, 1):
        Image.fromarray(picture).save(folder / f"frame{index}.{suffix}", quality=95)
    return folder


def read(source, *, rate=10, aspect=1.0, side=32, grey=False, **excerpt):
    spec = InputSpec(fps=rate, aspect=aspect, resize=side, size=side, grey=grey)
    return np.stack(list(read_pictures(source, spec, Excerpt(**excerpt)))).astype(int)


def counting(frames):
    """Flat grey pictures that tell their own number to `numbers`."""
    return [np.full((32, 32, 3), 4 * index, np.uint8) for index in range(frames)]


def numbers(pictures):
    return [round(picture.mean() / 4) for picture in pictures]


def spelling(path, classes=4):
    """Log-probabilities that are fairly sure of one class at each step."""
    return np.log(np.eye(classes, dtype=np.float32)[path] * 0.96 + 0.01)


def seen_by(sequence_model, features, sentence=None, footage=FOOTAGE):
    from signgloss.training.export.dev_set import Seen

    sessions = SimpleNamespace(card=footage, log_probs=sequence_model, distances=lambda _: [])
    return Seen(sentence, features, sessions)


def seen_as(glosses, log_probs):
    sentence = SimpleNamespace(glosses=tuple(glosses), signer="")
    return seen_by(
        lambda _: log_probs, np.arange(4 * len(log_probs), dtype=np.float32)[:, None] % 2, sentence
    )


def tiny_recipe(*settings):
    from signgloss.training.recipe import load_recipe

    return load_recipe(str(TINY), settings)


def with_sound(path, pictures, fps, codec, sound, *, picture_at=0, sound_at=0):
    """Silence from `sound_at` to the last picture."""
    with av.open(path, "w") as container:
        quality = {"crf": "4"} if codec.startswith("lib") else {}
        video = container.add_stream(codec, fps, {"g": "12", "qmin": "1", "qmax": "8"} | quality)
        video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
        audio = container.add_stream(sound, 48000, layout="mono")
        samples = round(48000 * (picture_at + len(pictures) / fps - sound_at))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, samples), np.int16), layout="mono")
        silence.sample_rate, silence.pts = 48000, round(48000 * sound_at)
        packets = [*audio.encode(silence), *audio.encode()]
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = round(picture_at * fps) + index
            packets += video.encode(frame)
        container.mux(sorted([*packets, *video.encode()], key=lambda p: p.dts * p.time_base))
    return path


def prepare(kind, source, out, *options):
    """The command's output, and the sentences of each split."""
    arguments = ["prepare", kind, str(source), "--out", str(out), *map(str, options)]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    names = [name for name in ("train", "dev", "test") if (out / f"{name}.csv").exists()]
    return done, {name: read_manifest(out / f"{name}.csv") for name in names}


def statistic(done, name):
    (line,) = [line for line in done.stdout.splitlines() if line.startswith(name)]
    return line.removeprefix(name).split()


def glosses_by_id(splits):
    return {s.id: " ".join(s.glosses) for sentences in splits.values() for s in sentences}


def as_begun_by_0_2(run, corpus):
    """Give a run the fingerprint that release 0.2.0 took of this plain corpus."""
    from signgloss.training.data.corpus import _fingerprint

    rows = {split: read_rows(corpus / f"{split}.csv", literal=True) for split in ("train", "dev")}
    info = json.loads((run / "run.json").read_text())
    info["plan"]["corpus_fingerprint"] = _fingerprint("plain", rows, mark=b"")
    (run / "run.json").write_text(json.dumps(info))


def log10_sentence(model, glosses):
    words = (START, *map(model.word_for, glosses), END)
    return sum(
        model.log10(words[max(0, at - model.order) : at], words[at]) for at in range(1, len(words))
    )
